/* The section that plots the settings' scores against each key in which their configs differ. */
#include "base/median.h"
#include "formats/csv.h"
#include "report/scale.h"
#include "report/sections.h"

#include <math.h>
#include <string.h>

enum { WIDTH = 480, HEIGHT = 250, LEFT = 58, RIGHT = 22, TOP = 8, BOTTOM = 26 };
enum { PLOT_WIDTH = WIDTH - LEFT - RIGHT, PLOT_HEIGHT = HEIGHT - TOP - BOTTOM };
enum { MOST_PLOTS = 12, MOST_LABELS = 8, LABEL_COLUMNS = 56 };

/* A key's numbers get a logarithmic axis if they span a greater ratio than the first. A score is
 * beyond the axis if it is more than the second times a typical one. */
static const double logarithmic_ratio = 20, outlier_ratio = 10;

/* Where the settings lie along one key. */
typedef struct {
    Scale scale;
    double *places; /* for each: its number, or the index of its word; NAN if it has neither */
    Names words;    /* each different value, as it was written */
    bool has_numbers;
} KeyAxis;

static double score_of(const Records *records, const Setting *setting)
{
    return !setting->tier ? NAN : records->ranked_by.maximize ? setting->merit : -setting->merit;
}

/* The better half of the settings say what is typical, so that most of a search may blow up. */
static bool fit_scores(Arena *arena, const Records *records, Scale *scale)
{
    double *sizes = ARENA_ARRAY(arena, double, records->settings.count);
    int count = 0;
    for (int i = 0; i < (records->settings.count + 1) / 2; i++)
        if (records->settings.items[i].tier)
            sizes[count++] = fabs(records->settings.items[i].merit);
    if (!count)
        return false;
    double limit = outlier_ratio * sort_for_median(sizes, count);
    double low = score_of(records, records->settings.items);
    double high = low;
    VEC_EACH (run, records->runs) {
        if ((records->ranked_by.maximize ? -run->score : run->score) > limit)
            continue;
        low = fmin(low, run->score);
        high = fmax(high, run->score);
    }
    *scale = scale_around(low, high);
    return true;
}

static KeyAxis fit_key(Arena *arena, const Differences *differences, const ConfigChange *key,
                       int count)
{
    KeyAxis axis = {.places = ARENA_ARRAY(arena, double, count)};
    double *numbers = ARENA_ARRAY(arena, double, count);
    Table known = {.arena = arena};
    double low = INFINITY;
    double high = -INFINITY;
    bool are_numbers = true;
    for (int i = 0; i < count; i++) {
        const char *instead = NULL;
        const char *value = differences_value(differences, key, i, &instead);
        value = value ? value : "not set";
        axis.places[i] = numbers[i] = NAN;
        if (instead)
            continue;
        axis.places[i] = table_intern(&known, value, strlen(value), axis.words.count);
        if (axis.places[i] == axis.words.count)
            VEC_PUSH(arena, axis.words, value);
        are_numbers = are_numbers && cell_number(value, false, &numbers[i]) && isfinite(numbers[i]);
        low = fmin(low, numbers[i]);
        high = fmax(high, numbers[i]);
    }
    axis.scale = (Scale){-0.5, .high = axis.words.count - 0.5};
    if (!are_numbers)
        return axis;
    bool is_logarithmic = low > 0 && high > logarithmic_ratio * low;
    Scale scale = is_logarithmic ? scale_around(log10(low), log10(high)) : scale_around(low, high);
    scale.is_logarithmic = is_logarithmic;
    return (KeyAxis){scale, numbers, axis.words, .has_numbers = true};
}

static void put_label(Text *page, const KeyAxis *axis, double place, const char *label)
{
    text_printf(page, "<text class='x' x='%.1f' y='%d'>%s</text>",
                LEFT + PLOT_WIDTH * scale_place(axis->scale, place), HEIGHT - 8,
                html_text(page, label));
}

/* A grid's few numbers are their own ticks, unless two of them lie too close together. */
static bool own_ticks(const KeyAxis *axis, double *ticks)
{
    bool fit = axis->words.count <= MOST_LABELS;
    for (int i = 0; fit && i < axis->words.count; i++) {
        cell_number(axis->words.items[i], false, &ticks[i]);
        for (int k = 0; k < i; k++)
            fit &=
                fabs(scale_place(axis->scale, ticks[i]) - scale_place(axis->scale, ticks[k])) > 0.1;
    }
    return fit;
}

/* Words that would run into each other are left to the dots' titles. */
static void put_axes(Text *page, const KeyAxis *axis, Scale scores)
{
    double ticks[SCALE_MOST_TICKS];
    scale_put_rules(page, scores, (Frame){LEFT, TOP, PLOT_WIDTH, PLOT_HEIGHT});
    text_printf(page, "<path class='axis' d='M%d %dh%d'/>", LEFT, TOP + PLOT_HEIGHT, PLOT_WIDTH);
    Names words = axis->words;
    if (!axis->has_numbers) {
        for (int i = 0; words.count <= MOST_LABELS && i < words.count; i++)
            if (strlen(words.items[i]) * (size_t)words.count <= LABEL_COLUMNS)
                put_label(page, axis, i, words.items[i]);
        return;
    }
    int count = own_ticks(axis, ticks) ? words.count : scale_ticks(axis->scale, 0, ticks);
    for (int i = 0; i < count; i++)
        put_label(page, axis, ticks[i], arena_format(page->arena, "%g", ticks[i]));
}

static bool is_on_scale(Scale scores, double score)
{
    return score >= scores.low && score <= scores.high;
}

/* A score that is not on the scale lies at its bad end. */
static double y_of(const Records *records, Scale scores, double score)
{
    double height =
        is_on_scale(scores, score) ? scale_place(scores, score) : !records->ranked_by.maximize;
    return TOP + PLOT_HEIGHT * (1 - height);
}

/* The values are those of the colours. */
typedef enum { DOT_FINISHED, DOT_OFF, DOT_PRUNED } Dot;

static Dot dot_of(const Records *records, const Setting *setting, Scale scores)
{
    if (!is_on_scale(scores, score_of(records, setting)))
        return DOT_OFF;
    return setting->tier == SETTING_FINISHED ? DOT_FINISHED : DOT_PRUNED;
}

/* A dot for the mean, on a line that spans the scores of its runs. */
static void put_dot(Text *page, const Records *records, const Setting *setting, double x,
                    Scale scores)
{
    double score = score_of(records, setting);
    Dot dot = dot_of(records, setting, scores);
    text_printf(page, "<g class='c%d'>", dot);
    if (dot != DOT_OFF && setting->count > 1) {
        text_puts(page, "<polyline class='span' points='");
        for (const Record *run = setting->runs; run < setting->runs + setting->count; run++)
            text_printf(page, "%.1f,%.1f ", x, y_of(records, scores, run->score));
        text_puts(page, "'/>");
    }
    text_printf(page, "<circle cx='%.1f' cy='%.1f' r='3.5'><title>%s: %s</title></circle></g>", x,
                y_of(records, scores, score), html_text(page, setting->name),
                html_metric(page, score));
}

static void put_plot(Text *page, const Records *records, const Differences *differences,
                     const ConfigChange *key, Scale scores)
{
    KeyAxis axis = fit_key(page->arena, differences, key, records->settings.count);
    const char *title = html_text(page, key->path);
    text_printf(page,
                "<figure class='card chart'><figcaption><b>%s</b></figcaption>"
                "<svg viewBox='0 0 %d %d' role='img' aria-label='score against %s'>",
                title, WIDTH, HEIGHT, title);
    put_axes(page, &axis, scores);
    /* The best is drawn last, and so on top. */
    for (int i = records->settings.count - 1; i >= 0; i--)
        if (!isnan(axis.places[i]))
            put_dot(page, records, &records->settings.items[i],
                    LEFT + PLOT_WIDTH * scale_place(axis.scale, axis.places[i]), scores);
    text_puts(page, "</svg></figure>\n");
}

void section_keys(Text *page, const Records *records, const Differences *differences)
{
    Scale scores;
    if (!differences->keys.count || !fit_scores(page->arena, records, &scores))
        return;
    Text plots = {.arena = page->arena};
    for (int i = 0; i < min64(differences->keys.count, MOST_PLOTS); i++)
        put_plot(&plots, records, differences, &differences->keys.items[i], scores);
    text_printf(
        page, "<section><h2>Score against each key <small>%s %s</small></h2><p class='legend'>",
        html_text(page, records->ranked_by.split), html_text(page, records->ranked_by.metric));
    const char *meanings[] = {[DOT_FINISHED] = records->are_averaged
                                                   ? "a setting's mean, and the range of its runs"
                                                   : "a run",
                              [DOT_OFF] = "failed, or off the scale",
                              [DOT_PRUNED] = "pruned"};
    for (Dot dot = 0; dot < COUNT_OF(meanings); dot++) {
        bool is_there = false;
        VEC_EACH (setting, records->settings)
            is_there |= dot_of(records, setting, scores) == dot;
        if (is_there)
            text_printf(page, "<span><i class='swatch c%d'></i>%s</span>", dot, meanings[dot]);
    }
    text_printf(page, "</p><div class='charts'>%s</div></section>\n", text_string(&plots));
}
