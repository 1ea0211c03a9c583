#include "reference/reference.h"

#include "cli/command.h"

static FlagsHelp describe_flags(Arena *arena, const Flag *flags)
{
    FlagsHelp help = {0};
    for (const Flag *flag = flags; flag && flag->name; flag++)
        VEC_PUSH(arena, help, (FlagHelp){flag->name, flag_spelling(arena, flag), flag->help});
    return help;
}

static Help describe_commands(Arena *arena)
{
    Help help = {.common_flags = describe_flags(arena, common_flags)};
    for (int i = 0; command_at(i); i++) {
        const Command *command = command_at(i);
        VEC_PUSH(arena, help.commands,
                 (CommandHelp){command->name, command->usage, command->summary, command->details,
                               describe_flags(arena, command->syntax.flags),
                               command->syntax.takes_overrides});
    }
    return help;
}

static bool run(Invocation *invocation, Error *error)
{
    Arena *arena = invocation->arena;
    bool man = arguments_has(&invocation->arguments, "--man");
    bool bash = arguments_has(&invocation->arguments, "--bash");
    if (man + bash + invocation->json > 1)
        return error_set(error, STATUS_INPUT, "give only one of --json, --man and --bash");
    Help help = describe_commands(arena);
    if (invocation->json)
        terminal_print_json(reference_json_schema(arena));
    else if (man)
        fputs(reference_man_page(arena, &help), stdout);
    else
        fputs(bash ? reference_bash_completion(arena, &help) : reference_markdown(arena), stdout);
    return true;
}

static const Flag flags[] = {
    {"--man", .help = "Print the manual page instead."},
    {"--bash", .help = "Print the completion script for bash instead."},
    {0},
};

const Command reference_command = {
    .name = "reference",
    .usage = "[--json | --man | --bash]",
    .summary = "List every key of a config, with its type and default.",
    .details = "With --json it prints the same as a JSON Schema, for editors.\n",
    .syntax = {.flags = flags},
    .run = run,
};
