#include "cli/display.h"

#include "base/clock.h"
#include "base/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { BAR_WIDTH = 20, WIDE_COLUMNS = 100, NARROW_COLUMNS = 60 };
static const double redraw_seconds = 0.1;

Display display_new(bool json, bool quiet)
{
    return (Display){.json = json,
                     .quiet = quiet,
                     .live = !quiet && terminal_is_live(stderr),
                     .drawn_at = clock_seconds()};
}

void display_clear(Display *display)
{
    if (display->bar_is_shown)
        fputs("\r\033[K", stderr);
    display->bar_is_shown = false;
}

static bool wants_bar(const Display *display)
{
    return display->live && clock_seconds() - display->drawn_at >= redraw_seconds;
}

/* A line that wrapped could not be redrawn, so it loses the fields, two spaces apart, that do not
 * fit. It leaves room for the echo of Ctrl-C too. */
static void draw_bar(Display *display, const char *line)
{
    int whole = (int)strcspn(line, "\n");
    int length = (int)min64(whole, max64(terminal_columns(stderr) - (int)sizeof "^C", 0));
    while (length > 0 && length < whole && strncmp(line + length, "  ", 2) != 0)
        length--;
    fputs("\r", stderr);
    terminal_print(stderr, STYLE_PLAIN, "%.*s", length, line);
    fputs("\033[K", stderr);
    display->bar_is_shown = true;
    display->drawn_at = clock_seconds();
}

static const char *format_bar(Arena *arena, double share)
{
    int columns = terminal_columns(stderr);
    if (columns < NARROW_COLUMNS)
        return arena_format(arena, "%3d%%", (int)(100 * share));
    int width = columns < WIDE_COLUMNS ? BAR_WIDTH / 2 : BAR_WIDTH;
    char cells[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < width; i++)
        cells[i] = i + 1 <= share * width ? '#' : '-';
    return arena_format(arena, "%3d%% [%s]", (int)(100 * share), cells);
}

void display_bar(Display *display, double share, const char *words)
{
    Arena arena = {0};
    if (wants_bar(display))
        draw_bar(display, arena_format(&arena, "%s  %s", format_bar(&arena, share), words));
    arena_free(&arena);
}

const char *format_score(Arena *arena, const Score *score)
{
    Text text = {.arena = arena};
    VEC_EACH (metric, score->metrics)
        text_printf(&text, "%s%s %s", text.length ? "  " : "", metric->name,
                    format_metric(arena, metric->value));
    return text_string(&text);
}

/* "epoch  3/10  step 1407", padded so that lines stay in columns. */
static const char *format_place(Arena *arena, const Display *display, const Event *event)
{
    int64_t steps = display->start.total_steps;
    if (!steps)
        return arena_format(arena, "epoch %" PRId64 "  step %" PRId64, event->epoch, event->step);
    const char *epochs =
        arena_format(arena, "%" PRId64, ceil_div(steps, display->start.steps_per_epoch));
    return arena_format(arena, "epoch %*" PRId64 "/%s  step %*" PRId64, (int)strlen(epochs),
                        event->epoch, epochs, snprintf(NULL, 0, "%" PRId64, steps), event->step);
}

static void show_progress(Arena *arena, Display *display, const Event *event)
{
    Text line = {.arena = arena};
    int64_t total = display->start.total_steps;
    double limit = display->start.time_limit;
    double share = limit > 0 ? fmin(event->seconds / limit, 1) : 0;
    double left = limit > 0 ? limit * (1 - share) : INFINITY;
    if (total) {
        double pace =
            (event->seconds - display->first_seconds) / (double)(event->step - display->first_step);
        share = fmax(share, (double)event->step / (double)total);
        left = fmin(left, pace * (double)(total - event->step));
    }
    if (isfinite(left))
        text_printf(&line, "%s  %s left  ", format_bar(arena, share), format_duration(arena, left));
    if (!isfinite(left) || terminal_columns(stderr) >= NARROW_COLUMNS)
        text_printf(&line, "epoch %" PRId64 "  ", event->epoch);
    text_printf(&line, "%s  %s samples/s", format_score(arena, &event->train.score),
                format_rough(arena, event->train.samples_per_second));
    draw_bar(display, text_string(&line));
}

static void show_start(Arena *arena, const Event *event)
{
    const StartEvent *start = &event->start;
    const char *count = format_count(arena, start->parameters);
    if (start->trainable < start->parameters && !start->finished)
        count = arena_format(arena, "%s of %s", format_count(arena, start->trainable), count);
    terminal_print(stderr, STYLE_BOLD, "%s %s parameters on %s (%s), %s, %s engine, in %s\n",
                   start->finished ? "scoring a model of" : "training", count, start->device,
                   start->description, start->precision, start->engine, start->out);
    if (start->resumed_from)
        terminal_print(stderr, STYLE_PLAIN, "resuming at step %" PRId64 " from %s\n", event->step,
                       start->resumed_from);
}

static void show_line(Arena *arena, const Display *display, const Event *event)
{
    if (event->kind == EVENT_START)
        show_start(arena, event);
    else if (event->kind == EVENT_TRAIN)
        terminal_print(stderr, STYLE_PLAIN, "%s  train  %s  lr %.3g  %s samples/s\n",
                       format_place(arena, display, event),
                       format_score(arena, &event->train.score), event->train.lr,
                       format_rough(arena, event->train.samples_per_second));
    else if (event->kind == EVENT_EVAL)
        terminal_print(stderr, STYLE_PLAIN, "%s  %-5s  %s%s\n", format_place(arena, display, event),
                       event->eval.score.split, format_score(arena, &event->eval.score),
                       event->eval.best ? "  best" : "");
}

static void show_result(Arena *arena, const Event *event)
{
    static const char *const endings[] = {
        [STOP_EPOCHS] = "finished",
        [STOP_STEPS] = "finished",
        [STOP_TIME_LIMIT] = "reached the time limit",
        [STOP_EARLY] = "stopped improving",
        [STOP_TARGET] = "reached the target",
        [STOP_SIGNAL] = "interrupted",
        [STOP_PAUSE] = "paused",
    };
    const EndEvent *end = &event->end;
    if (end->reason == STOP_DIVERGED)
        return;
    terminal_print(stdout, STYLE_BOLD, "%s at step %" PRId64 " (epoch %" PRId64 ") after %s\n",
                   endings[end->reason], event->step, event->epoch,
                   format_duration(arena, event->seconds));
    bool is_best = end->best_scores.count > 0;
    if (is_best)
        terminal_print(stdout, STYLE_PLAIN,
                       "the run stands for its best weights, of step %" PRId64 "\n",
                       end->best_step);
    Scores scores = is_best ? end->best_scores : end->scores;
    VEC_EACH (score, scores)
        terminal_print(stdout, STYLE_PLAIN, "%-5s  %s\n", score->split, format_score(arena, score));
    if (end->best_step)
        terminal_print(stdout, STYLE_PLAIN, "best   %s %s at step %" PRId64 "%s\n", end->monitor,
                       format_metric(arena, end->best), end->best_step,
                       strcmp(end->monitored_split, "test") ? "" : ", chosen by the test split");
    terminal_print(stdout, STYLE_PLAIN, "saved  %s%s\n", end->out,
                   end->reason == STOP_SIGNAL ? "; add --resume to continue" : "");
    terminal_flush();
}

static void show(Arena *arena, Display *display, const Event *event)
{
    if (event->kind == EVENT_PROGRESS) {
        if (wants_bar(display))
            show_progress(arena, display, event);
        return;
    }
    if (event->kind == EVENT_START) {
        display->start = event->start;
        display->first_step = event->step;
        display->first_seconds = event->seconds;
    }
    display_clear(display);
    if (event->kind == EVENT_WARNING)
        terminal_print_message(STYLE_WARNING, "warning: ", event->note);
    else if (event->kind == EVENT_NOTE && !display->quiet)
        terminal_print_message(STYLE_DIM, "note: ", event->note);
    else if (event->kind != EVENT_NOTE && display->json)
        terminal_print_json(event_json(arena, event));
    else if (event->kind == EVENT_END)
        show_result(arena, event);
    else if (!display->quiet)
        show_line(arena, display, event);
}

static void report(void *context, const Event *event)
{
    Arena arena = {0};
    if (!((Display *)context)->mute)
        show(&arena, context, event);
    arena_free(&arena);
}

EventSink display_sink(Display *display)
{
    return (EventSink){report, display};
}

static void report_images(void *context, int64_t done, int64_t total)
{
    Display *display = context;
    Arena arena = {0};
    if (done == total)
        display_clear(display);
    else if (wants_bar(display))
        draw_bar(display, arena_format(&arena, "%s  reading %s images",
                                       format_bar(&arena, (double)done / (double)total),
                                       format_count(&arena, total)));
    arena_free(&arena);
}

DataProgress display_data_progress(Display *display)
{
    return (DataProgress){report_images, display};
}
