#include "cli/reference.h"

#include "cli/command.h"

static bool run(Invocation *invocation, Error *error)
{
    Arena *arena = invocation->arena;
    bool man = arguments_has(&invocation->arguments, "--man");
    bool bash = arguments_has(&invocation->arguments, "--bash");
    if (man + bash + invocation->json > 1)
        return error_set(error, STATUS_INPUT, "give only one of --json, --man and --bash");
    if (invocation->json)
        terminal_print_json(reference_json_schema(arena));
    else if (man)
        fputs(reference_man_page(arena), stdout);
    else
        fputs(bash ? reference_bash_completion(arena) : reference_markdown(arena), stdout);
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
