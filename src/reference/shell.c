/* The manual page and the completion script. */
#include "base/text.h"
#include "base/version.h"
#include "program/spec.h"
#include "reference/catalog.h"
#include "reference/reference.h"

static const char man_head[] =
    ".TH NNTRAIN 1 \"\" \"nntrain " NNTRAIN_VERSION "\"\n"
    ".SH NAME\n"
    "nntrain \\- train a neural network from a YAML config\n"
    ".SH SYNOPSIS\n"
    ".B nntrain\nCONFIG [KEY=VALUE ...]\n.br\n"
    ".B nntrain\nCOMMAND ...\n"
    ".SH DESCRIPTION\n"
    "nntrain reads a config that names the data, the layers and the optimizer, compiles it for\n"
    "the GPU or the CPU, and trains it.\n"
    "KEY=VALUE overrides any key of the config by its dotted path.\n"
    "Results go to standard output; progress, notes and errors go to standard error.\n"
    ".SH COMMANDS\n";

static const char man_tail[] =
    ".SH EXIT STATUS\n"
    ".TP\n0\nDone.\n"
    ".TP\n1\nThe disk or the device failed.\n"
    ".TP\n2\nBad usage, config or data.\n"
    ".TP\n3\nTraining diverged.\n"
    ".TP\n128+N\nStopped by signal N, with a checkpoint saved.\n"
    ".SH ENVIRONMENT\n"
    ".TP\nNO_COLOR\nTurns colour off.\n"
    ".TP\nXDG_CACHE_HOME\nIts folder nntrain holds compiled kernels and decoded images.\n"
    ".TP\nNNTRAIN_RANK_TIMEOUT\nSeconds that a rank of an MPI job waits for the others.\n"
    ".SH EXAMPLES\n"
    ".nf\n"
    "nntrain draft cars.csv \\-\\-target mpg \\-o cars.yaml\n"
    "nntrain cars.yaml\n"
    "nntrain predict runs/cars new\\-cars.csv \\-o answers.csv\n"
    ".PP\n"
    "nntrain init work && cd work\n"
    "nntrain configs/mnist_conv.yaml optimizer.lr=3e\\-4\n"
    "nntrain eval runs/mnist_conv\n"
    ".fi\n"
    ".SH SEE ALSO\n"
    "The manual is installed in share/doc/nntrain, and starts at README.md.\n";

/* Ends the line. */
static void put_roff(Text *text, const char *prose)
{
    for (const char *at = prose; *at; at++) {
        if ((at == prose || at[-1] == '\n') && (*at == '.' || *at == '\''))
            text_puts(text, "\\&");
        text_printf(text, "%s%c", *at == '-' || *at == '\\' ? "\\" : "", *at);
    }
    if (text->bytes[text->length - 1] != '\n')
        text_puts(text, "\n");
}

static void put_man_flags(Text *text, FlagsHelp flags)
{
    VEC_EACH (flag, flags) {
        text_puts(text, ".TP\n.B ");
        put_roff(text, flag->spelling);
        put_roff(text, flag->help);
    }
}

const char *reference_man_page(Arena *arena, const Help *help)
{
    Text text = {.arena = arena};
    text_puts(&text, man_head);
    VEC_EACH (command, help->commands) {
        text_printf(&text, ".SS %s\n.B nntrain %s\n", command->name, command->name);
        put_roff(&text, command->usage);
        text_puts(&text, ".PP\n");
        put_roff(&text, command->summary);
        put_roff(&text, command->details);
        put_man_flags(&text, command->flags);
    }
    text_puts(&text, ".SH OPTIONS OF EVERY COMMAND\n");
    put_man_flags(&text, help->common_flags);
    text_puts(&text, man_tail);
    return text_string(&text);
}

static void put_flag_names(Text *text, FlagsHelp flags)
{
    VEC_EACH (flag, flags)
        text_printf(text, " %s", flag->name);
}

/* Keys below a list or a map of the user's own names cannot be known here. */
static void put_keys(Text *text, const char *prefix, const Schema *schema)
{
    OptionVec options = catalog_options(text->arena, schema);
    VEC_EACH (option, options) {
        const char *below = arena_format(text->arena, "%s%s.", prefix, option->name);
        if (option_holds(option) != HOLDS_ONE || (!option->schema && !option->variants)) {
            text_printf(text, "        %s%s=\n", prefix, option->name);
        } else if (option->schema) {
            put_keys(text, below, option->schema);
        } else {
            text_printf(text, "        %stype=\n", below);
            put_keys(text, below, option->variants->common);
        }
    }
}

/* Bash splits words at '=', and completes file names itself where this offers nothing. */
static const char completion_tail[] =
    "    if [[ $word == = || $3 == = || ${COMP_WORDS[COMP_CWORD]} == = ]]; then\n"
    "        return\n"
    "    elif [[ $word == -* ]]; then\n"
    "        mapfile -t COMPREPLY < <(compgen -W \"$flags\" -- \"$word\")\n"
    "        return\n"
    "    elif ((COMP_CWORD == 1)); then\n"
    "        mapfile -t COMPREPLY < <(compgen -W \"$commands\" -- \"$word\")\n"
    "    elif [[ $overrides && $word && $3 != -* ]]; then\n"
    "        mapfile -t COMPREPLY < <(compgen -W \"$keys\" -- \"$word\")\n"
    "    fi\n"
    "    if ((${#COMPREPLY[@]})); then\n"
    "        [[ ${COMPREPLY[0]} != *= ]] || compopt -o nospace 2>/dev/null\n"
    "        mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen -f -- \"$word\")\n"
    "    fi\n"
    "}\n"
    "complete -o default -F _nntrain nntrain\n";

static void put_case(Text *text, const char *pattern, const CommandHelp *command,
                     FlagsHelp common_flags)
{
    text_printf(text, "    %s) overrides=%s flags='", pattern,
                command->takes_overrides ? "yes" : "''");
    put_flag_names(text, command->flags);
    put_flag_names(text, common_flags);
    text_puts(text, "' ;;\n");
}

const char *reference_bash_completion(Arena *arena, const Help *help)
{
    Text text = {.arena = arena};
    text_puts(&text, "# Completion for nntrain, from `nntrain reference --bash`.\n"
                     "_nntrain() {\n"
                     "    local word=$2 flags overrides commands='");
    VEC_EACH (command, help->commands)
        text_printf(&text, " %s", command->name);
    text_puts(&text, "'\n    local keys='\n");
    put_keys(&text, "", &spec_schema);
    text_puts(&text, "    '\n    COMPREPLY=()\n    case ${COMP_WORDS[1]} in\n");
    VEC_EACH (command, help->commands)
        put_case(&text, command->name, command, help->common_flags);
    put_case(&text, "*", help->commands.items, help->common_flags);
    text_puts(&text, "    esac\n");
    text_puts(&text, completion_tail);
    return text_string(&text);
}
