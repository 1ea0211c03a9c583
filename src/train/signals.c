#include "train/signals.h"

#include "base/clock.h"
#include "base/numbers.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* `timeout` and `mpirun` pass one interrupt on twice, to the process and to its group. */
static const double echo_seconds = 0.05;

/* Atomic, since a handler may run on any thread. */
static struct {
    atomic_int first;
    _Atomic double interrupted_at;
} caught;

void signals_adopt(int number)
{
    int none = 0;
    atomic_compare_exchange_strong(&caught.first, &none, number);
}

static void note_signal(int number)
{
    signals_adopt(number);
    if (number != SIGINT)
        return;
    double now = clock_seconds();
    double before = 0;
    if (!atomic_compare_exchange_strong(&caught.interrupted_at, &before, now) &&
        now - before > echo_seconds)
        _exit(128 + SIGINT);
}

void signals_catch(void)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGPIPE};
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction before;
        sigaction(numbers[i], NULL, &before);
        if (numbers[i] != SIGHUP || before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

int signals_caught(void)
{
    return caught.first;
}
