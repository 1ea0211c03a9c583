#include "cli/command.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const Command *const commands[] = {
    &train_command,    &draft_command,  &check_command,     &eval_command,   &predict_command,
    &generate_command, &export_command, &sweep_command,     &report_command, &bench_command,
    &info_command,     &init_command,   &reference_command,
};

const Command *command_at(int index)
{
    return index < COUNT_OF(commands) ? commands[index] : NULL;
}

const Command *command_find(const char *name)
{
    for (int i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    return strcmp(name, sweep_worker_command.name) == 0 ? &sweep_worker_command : NULL;
}

/* Checkpoints are written atomically, so leaving in the middle of one harms none. */
static void abandon(const Error *error)
{
    terminal_print_error(error);
    _exit((int)error->status);
}

bool command_join_world(Invocation *invocation, Error *error)
{
    /* mpirun makes stdout look like a terminal, wherever its own goes. */
    if (world_launched() > 1)
        setenv("NO_COLOR", "1", 0);
    if (!world_join(invocation->arena, (WorldOptions){abandon}, &invocation->world, error))
        return false;
    if (!world_leads(invocation->world))
        invocation->display = (Display){.mute = true};
    return true;
}

void command_tell_written(const Invocation *invocation, const char *event, const char *path)
{
    if (!invocation->json) {
        terminal_print(stdout, STYLE_PLAIN, "%s\n", path);
        return;
    }
    Text text = {.arena = invocation->arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    json_put_string(&json, "event", event);
    json_put_string(&json, "path", path);
    json_end_object(&json);
    terminal_print_json(text_string(&text));
}

/* The length of a usage's first part, which a line break should not split. */
static int part_length(const char *usage)
{
    int length = 0;
    for (int depth = 0; usage[length]; length++) {
        if (!depth && usage[length] == ' ' && strspn(usage + length + 1, "[-"))
            break;
        depth += (usage[length] == '[') - (usage[length] == ']');
    }
    return length;
}

const char *command_usage(Arena *arena, const Command *command)
{
    enum { COLUMNS = 80 };
    Text text = {.arena = arena};
    text_printf(&text, "Usage: nntrain %s", command->name);
    int indent = (int)text.length;
    int column = indent;
    for (const char *part = command->usage; *part; part += strspn(part, " ")) {
        int length = part_length(part);
        if (column + 1 + length > COLUMNS) {
            text_printf(&text, "\n%*s", indent, "");
            column = indent;
        }
        text_printf(&text, " %.*s", length, part);
        column += 1 + length;
        part += length;
    }
    return text_string(&text);
}

static void describe_flags(Text *text, const Flag *flags)
{
    for (const Flag *flag = flags; flag && flag->name; flag++)
        text_printf(text, "  %-22s %s\n", flag_spelling(text->arena, flag), flag->help);
}

static void describe_program(Text *text)
{
    text_puts(text, "nntrain trains a neural network from a YAML config, on a GPU or the CPU.\n\n"
                    "Usage: nntrain CONFIG [KEY=VALUE ...]\n"
                    "       nntrain COMMAND ...\n\n"
                    "Commands:\n");
    for (int i = 0; i < COUNT_OF(commands); i++)
        text_printf(text, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    text_puts(text, "\nFor your own data:\n"
                    "  nntrain draft cars.csv --target mpg -o cars.yaml\n"
                    "  nntrain cars.yaml\n"
                    "  nntrain predict runs/cars new-cars.csv -o answers.csv\n");
    text_puts(text, "\n'nntrain COMMAND --help' describes one; 'nntrain --version' gives the "
                    "version.\n"
                    "Exit status: 0 done; 1 the disk or device failed; 2 bad usage, config or "
                    "data;\n3 diverged; 128+N stopped by signal N, with a checkpoint saved.\n");
}

const char *command_help(Arena *arena, const Command *command)
{
    Text text = {.arena = arena};
    if (!command) {
        describe_program(&text);
        return text_string(&text);
    }
    text_printf(&text, "%s\n\n%s\n%s\nOptions:\n", command_usage(arena, command), command->summary,
                command->details);
    describe_flags(&text, command->syntax.flags);
    describe_flags(&text, common_flags);
    return text_string(&text);
}
