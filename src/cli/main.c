#include "backend/backend.h"
#include "base/suggest.h"
#include "cli/command.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* Were one of them closed, the next file opened would take its number, and get what is printed.
 * What stands in for stdout cannot be written to, so that lost results are still a failure. */
static void occupy_standard_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 &&
            open("/dev/null", stream == STDOUT_FILENO ? O_RDONLY : O_RDWR) < 0)
            _exit(STATUS_SYSTEM);
}

static bool has_word(char **words, const char *word)
{
    for (; *words && strcmp(*words, "--") != 0; words++)
        if (strcmp(*words, word) == 0)
            return true;
    return false;
}

/* The help or the version, if the words ask for one; else NULL. */
static const char *text_about(Arena *arena, char **words)
{
    if (strcmp(*words, "help") == 0)
        return command_help(arena, words[1] ? command_find(words[1]) : NULL);
    if (has_word(words, "--help") || has_word(words, "-h"))
        return command_help(arena, command_find(*words));
    return strcmp(*words, "--version") == 0 ? "nntrain " NNTRAIN_VERSION "\n" : NULL;
}

/* With no command the first word is a config, unless it looks more like a slip. */
static bool check_not_misspelt(Arena *arena, const char *word, Error *error)
{
    if (word[0] == '-' || strpbrk(word, "./=") || access(word, F_OK) == 0 ||
        access(arena_format(arena, "%s.yaml", word), F_OK) == 0)
        return true;
    Suggestion suggestion = {.word = word};
    for (int i = 0; command_at(i); i++)
        suggestion_offer(&suggestion, command_at(i)->name);
    suggestion_offer(&suggestion, "--version");
    suggestion_offer(&suggestion, "--resume");
    return error_set(error, STATUS_INPUT, "'%s' is neither a command nor a config file%s", word,
                     suggestion.best ? suggestion_text(arena, &suggestion)
                                     : "; see 'nntrain --help'");
}

static bool dispatch(Invocation *invocation, char **words, Error *error)
{
    Arena *arena = invocation->arena;
    if (!*words) {
        fputs(command_help(arena, NULL), stderr);
        return error_set(error, STATUS_INPUT, "a config or a command is needed");
    }
    const char *about = text_about(arena, words);
    if (about) {
        fputs(about, stdout);
        return true;
    }

    const Command *command = command_find(*words);
    if (command)
        words++;
    else if (check_not_misspelt(arena, *words, error))
        command = &train_command;
    else
        return false;
    Arguments *arguments = &invocation->arguments;
    if (!arguments_parse(arena, &command->syntax, words, arguments, error)) {
        invocation->usage = command_usage(arena, command);
        return false;
    }
    invocation->json = arguments_has(arguments, "--json");
    invocation->display = display_new(invocation->json, arguments_has(arguments, "--quiet"));
    return command->run(invocation, error);
}

int main(int argc, char **argv)
{
    occupy_standard_streams();
    signal(SIGXFSZ, SIG_IGN); /* so that a file size limit is an error like a full disk */
    if (argc > 2 && strcmp(argv[1], CUDA_COMPILE_FLAG) == 0)
        _exit(cuda_compile_input(argv + 2) ? 0 : STATUS_SYSTEM);

    Arena arena = {0};
    Invocation invocation = {.arena = &arena};
    Error error = {0};
    bool ok = dispatch(&invocation, argv + (argc > 0), &error);
    display_clear(&invocation.display);
    if (!terminal_flush() && ok && !invocation.signal)
        ok = error_errno(&error, STATUS_SYSTEM, "cannot write to standard output");
    ok = world_leave(invocation.world, ok, &error);
    if (!ok && world_leads(invocation.world))
        terminal_print_error(&error);
    if (invocation.usage)
        fprintf(stderr, "%s\n", invocation.usage);
    world_close(invocation.world);
    int status = !ok ? (int)error.status : invocation.signal ? 128 + invocation.signal : 0;

#ifdef __SANITIZE_ADDRESS__
    device_close(&invocation.device);
    arena_free(&arena);
    return status;
#else
    /* Every file is closed, and taking a GPU's context down would cost longer than a short run. */
    _exit(status);
#endif
}
