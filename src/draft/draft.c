#include "draft/draft.h"

#include "base/humanize.h"
#include "base/numbers.h"
#include "data/spec.h"
#include "draft/corpus.h"
#include "draft/data_section.h"
#include "draft/forecast.h"
#include "draft/leaks.h"
#include "draft/prose.h"
#include "draft/texts.h"
#include "draft/tuning.h"

#include <inttypes.h>
#include <string.h>

enum { MANY_CLASSES = 20 };

/* A draft's first line is this and a checksum of the rest. */
static const char mark[] = "# Made by `nntrain draft`, to be edited. Checksum: ";

typedef struct {
    Arena *arena;
    const DraftRequest *request;
    EventSink sink;

    Reading reading;
    Task task;

    const Published *published; /* or NULL */
    Recipe recipe;
    Text remarks; /* comments on the columns */
} Drafter;

/* A holdout by group or by time needs a share before anything can be loaded. */
static void add_holdout_share(const Drafter *drafter, Settings *settings)
{
    if (reading_is_given(&drafter->reading, "holdout_") &&
        !reading_is_given(&drafter->reading, "folds"))
        VEC_PUSH(drafter->arena, *settings, (Setting){"holdout", .value = "0.15"});
}

/* `target` has no value if it is left to the loader. Later loads have it too. */
static bool load_with(Drafter *drafter, Setting target, Error *error)
{
    Reading *reading = &drafter->reading;
    reading->settings = (Settings){0};
    if (target.value)
        VEC_PUSH(drafter->arena, reading->settings, target);
    add_holdout_share(drafter, &reading->settings);
    Settings more = {0};
    if (drafter->published && drafter->published->hub.architecture.reads == READS_TEXT)
        more = drafter->recipe.data;
    if (drafter->request->horizon)
        more = forecast_probe(drafter->arena);
    return reading_load(reading, more, error);
}

static const char *as_list(Arena *arena, const char *names)
{
    Text list = {.arena = arena};
    for (char *rest = arena_string(arena, names); rest;)
        text_printf(&list, "%s%s", list.length ? ", " : "[",
                    yaml_text(arena, strsep(&rest, ","), false));
    return arena_format(arena, "%s]", list.bytes);
}

/* A target is a name if the table has such a column. Otherwise 2020 is an index, and a,b a list. */
static bool load_target(Drafter *drafter, Error *error)
{
    Arena *arena = drafter->arena;
    const char *target = drafter->request->target;
    Setting setting = {"fields.y.column", .value = target ? yaml_text(arena, target, true) : NULL};
    bool ok = load_with(drafter, setting, error);
    if (ok || !target)
        return ok;
    const char *digits = target + (*target == '-');
    if (*digits && !digits[strspn(digits, "0123456789")])
        return load_with(drafter, (Setting){"fields.y.column", .value = target}, error);
    return strchr(target, ',') && strstr(error->message, target) &&
           load_with(drafter, (Setting){"fields.y.columns", .value = as_list(arena, target)},
                     error);
}

static bool load(Drafter *drafter, Error *error)
{
    bool ok = load_target(drafter, error);
    if (ok && drafter->request->horizon)
        ok = forecast_choose_windows(&drafter->reading, &drafter->recipe, error);
    else if (ok && !drafter->published)
        ok = texts_find_prose(&drafter->reading, &drafter->recipe, error);
    /* A series' gaps and disorder are worth hearing of now. Other notes would be about settings
     * that the draft goes on to change. */
    for (int i = 0; (!ok || drafter->request->horizon) && i < drafter->reading.dataset.notes.count;
         i++)
        sink_note(drafter->sink, "%s", drafter->reading.dataset.notes.items[i]);
    return ok;
}

static const char *describe_leak(Arena *arena, const Leak *leak)
{
    static const char *const verdicts[] = {
        [LEAK_COPY] = "is the target in another form",
        [LEAK_SUM] = "give the target exactly, as their sum or difference",
        [LEAK_FORMULA] = "give the target exactly, as a weighted sum",
        [LEAK_NEAR] = "all but gives the target by itself",
    };
    Text text = {.arena = arena};
    for (int i = 0; i < leak->columns.count; i++)
        text_printf(&text, "%s%s",
                    !i                            ? ""
                    : i + 1 < leak->columns.count ? ", "
                                                  : " and ",
                    column_title(arena, leak->columns.items[i]));
    bool is_one = leak->columns.count == 1;
    text_printf(&text, " %s", verdicts[leak->kind]);
    if (leak->leave_out)
        text_printf(&text, ", so %s left out", is_one ? "it is" : "they are");
    else
        text_printf(&text,
                    "; if %s not known at the time of a prediction, leave %s out with "
                    "data.fields.x.columns=[\"!NAME\"]",
                    is_one ? "it is" : "they are", is_one ? "it" : "them");
    return text_string(&text);
}

static void point_out_leaks(Drafter *drafter)
{
    Arena *arena = drafter->arena;
    Leaks leaks = leaks_find(arena, &drafter->task);
    const FieldSpec *given = data_spec_field(&drafter->reading.spec, "x");
    Text exclusions = {.arena = arena};
    VEC_EACH (leak, leaks) {
        /* Whoever has chosen the columns has had the last word. */
        leak->leave_out &= !given->column && !given->columns;
        const char *description = describe_leak(arena, leak);
        sink_warn(drafter->sink, "%s", description);
        remark_put(&drafter->remarks, arena_format(arena, "Leak: %s.", description));
        for (int i = 0; leak->leave_out && i < leak->columns.count; i++)
            text_printf(&exclusions, "%s%s", exclusions.length ? ", " : "",
                        column_reference(arena, "!", leak->columns.items[i]));
    }
    if (exclusions.length)
        recipe_set(&drafter->recipe, "fields.x.columns",
                   arena_format(arena, "[%s]", text_string(&exclusions)), NULL);
}

static void settle_target(Drafter *drafter)
{
    Arena *arena = drafter->arena;
    const Task *task = &drafter->task;
    const FieldSpec *given = data_spec_field(&drafter->reading.spec, "y");
    if (task->y->column_count == 1 && !given->selection.count && !task->y->timing)
        sink_note(drafter->sink, "the target is %s; --target chooses another",
                  column_title(arena, task->y->columns));
    if (task->y->column_count == 1 && !given->columns)
        recipe_set(&drafter->recipe, "fields.y.column",
                   column_reference(arena, "", task->y->columns), NULL);
    else if (drafter->request->target)
        VEC_PUSH(arena, drafter->recipe.data, drafter->reading.settings.items[0]);
    if (task->kind == TARGET_QUANTITIES && !task->y->timing)
        recipe_set(&drafter->recipe, "fields.y.standardize", "true", NULL);
    if (task->has_void)
        recipe_set(&drafter->recipe, "fields.y.void", "255", "Such pixels count for nothing.");
    if (task->class_list)
        recipe_set(&drafter->recipe, "fields.y.classes", task->class_list, NULL);
    if (task->kind == TARGET_CLASSES && task->y->column_count && task->outputs > MANY_CLASSES &&
        2 * task->outputs > task->samples)
        sink_warn(drafter->sink,
                  "most of the target's %" PRId64 " classes have one sample, which is too few to "
                  "learn from; if its cells are lists of labels, give it the type tags in "
                  "data.types",
                  task->outputs);
    if (task->was_guessed)
        sink_note(drafter->sink,
                  "the target's %" PRId64 " whole numbers are taken as classes; if they are a "
                  "quantity, draft again with data.fields.y.standardize=true",
                  task->outputs);
}

/* Gives the samples that are left to train on. */
static int64_t settle_holdout(Drafter *drafter)
{
    int64_t samples = drafter->task.samples;
    add_holdout_share(drafter, &drafter->recipe.data);
    if (drafter->reading.dataset.splits[SPLIT_VAL].count)
        return samples;
    double share = samples < 20 ? 0.25 : samples < 150 ? 0.15 : samples < 200000 ? 0.1 : 0.05;
    recipe_set(&drafter->recipe, "holdout", arena_format(drafter->arena, "%g", share),
               drafter->published ? "This share is not trained on, and decides which epoch is best."
                                  : "This share is not trained on, and decides when to stop.");
    return max64(1, (int64_t)((double)samples * (1 - share)));
}

static void put_summary(Text *text, const Task *task)
{
    const char *outputs = format_count(text->arena, task->outputs);
    if (task->y->timing) {
        text_printf(text, "# From %s windows, it learns to forecast %s steps.\n",
                    format_count(text->arena, task->samples),
                    format_count(text->arena, task->y->dim[0]));
        return;
    }
    text_printf(text, "# From %s samples, it learns to give each %s ",
                format_count(text->arena, task->samples), task->per_pixel ? "pixel" : "sample");
    if (task->kind == TARGET_CLASSES)
        text_printf(text, "one of %s classes.\n", outputs);
    else if (task->kind == TARGET_LABELS)
        text_printf(text, "any of %s labels.\n", outputs);
    else
        text_printf(text, "%s number%s.\n", outputs, task->outputs == 1 ? "" : "s");
}

static void put_objective(Text *text, const Task *task, const Recipe *recipe)
{
    if (task->y->timing) {
        text_puts(text, "loss: mse  # In standardised units. The metrics are in the column's own.\n"
                        "metrics: [mae, rmse]\nmonitor: loss\n");
        return;
    }
    if (task->kind == TARGET_QUANTITIES) {
        text_puts(text, "loss: mse\nmetrics: [rmse, mae, r2]\nmonitor: rmse\n");
        return;
    }
    if (task->kind == TARGET_LABELS)
        text_puts(text, "loss: bce\n");
    else if (recipe->smoothing > 0)
        text_printf(text, "loss: cross_entropy(output, y, %g)\n", recipe->smoothing);
    else
        text_puts(text, "loss: cross_entropy\n");
    if (task->per_pixel)
        text_printf(text, "metrics: [iou, dice%s]\nmonitor: iou\n",
                    task->kind == TARGET_CLASSES ? ", accuracy" : "");
    else
        text_printf(text, "metrics: [%s]\nmonitor: loss  # It is steadier than the metrics.\n",
                    task->kind == TARGET_LABELS ? "f1, auc"
                    : task->outputs == 2        ? "accuracy, auc, f1"
                                                : "accuracy, f1");
}

static void put_training(Text *text, const Recipe *recipe)
{
    text_printf(text,
                "optimizer:\n  type: adamw\n  lr: %.2g\n  weight_decay: %g\n"
                "  schedule: {type: cosine, warmup: 1 epoch}\n"
                "train: {epochs: %" PRId64 ", batch_size: %" PRId64,
                recipe->lr, recipe->weight_decay, recipe->epochs, recipe->batch_size);
    if (recipe->ema > 0)
        text_printf(text, ", ema: %.4g", recipe->ema);
    text_printf(text, "}\ncallbacks:\n  early_stop: {patience: %" PRId64 "}\n",
                max64(5, recipe->epochs * 3 / 10));
    if (recipe->precision)
        text_printf(text, "precision: %s\n", recipe->precision);
}

static const char *first_line(Arena *arena, const void *rest, size_t size)
{
    return arena_format(arena, "%s%08" PRIx32 "\n", mark, (uint32_t)hash_bytes(0, rest, size));
}

static const char *write_config(const Drafter *drafter, const Tree *data)
{
    Arena *arena = drafter->arena;
    const Recipe *recipe = &drafter->recipe;
    Text text = {.arena = arena};
    put_summary(&text, &drafter->task);
    text_puts(&text, "\n");
    data_section_put(&text, data, recipe->data, drafter->request->folder,
                     text_string(&drafter->remarks));
    if (recipe->whole_model)
        text_printf(&text, "%s\n", recipe->whole_model);
    else
        text_printf(&text, "\nvars: {width: %d}\nmodel:  # %s\n%s\n", recipe->width, recipe->about,
                    text_string(&recipe->layers));
    put_objective(&text, &drafter->task, recipe);
    text_puts(&text, "\n");
    if (recipe->whole_training)
        text_puts(&text, recipe->whole_training);
    else
        put_training(&text, recipe);
    return arena_format(arena, "%s%s", first_line(arena, text.bytes, text.length), text.bytes);
}

static bool choose_recipe(Drafter *drafter, Error *error)
{
    const Task *task = &drafter->task;
    int64_t samples = settle_holdout(drafter);
    if (drafter->published)
        return tuning_for_task(drafter->published, drafter->request, task, samples,
                               &drafter->recipe, error);
    if (task->per_pixel)
        recipe_for_pixels(task, samples, &drafter->recipe);
    else if (task->y->timing)
        recipe_for_forecasts(task, samples, &drafter->recipe);
    else if (task->text)
        recipe_for_texts(task, samples, &drafter->recipe);
    else if (task->x->rank == 3)
        recipe_for_pictures(task, samples, &drafter->recipe);
    else
        recipe_for_vectors(task, samples, &drafter->recipe);
    return true;
}

/* For the drafts that have no target to find. */
static bool draft_whole(Drafter *drafter, const char **yaml, Error *error)
{
    const Published *published = drafter->published;
    Text text = {.arena = drafter->arena};
    bool ok = false;
    if (!published)
        ok = corpus_draft(&drafter->reading, drafter->sink, &text, error);
    else if (drafter->request->path)
        ok = tuning_for_corpus(published, &drafter->reading, &drafter->recipe, &text, error);
    else
        ok = published_draft(published, drafter->request->folder, &text, error);
    VEC_EACH (note, drafter->reading.dataset.notes)
        sink_note(drafter->sink, "%s", *note);
    if (ok)
        *yaml = arena_format(text.arena, "%s%s", first_line(text.arena, text.bytes, text.length),
                             text.bytes);
    return ok;
}

bool draft_make(Arena *arena, const DraftRequest *request, EventSink sink, const char **yaml,
                Error *error)
{
    Drafter drafter = {arena,
                       request,
                       sink,
                       .recipe = {.arena = arena, .layers = {.arena = arena}},
                       .reading = {arena, .request = request},
                       .remarks = {.arena = arena}};
    const Task *task = &drafter.task;
    Published published;
    if (request->from) {
        if (!published_open(arena, request->from, request->architectures, sink, &published, error))
            return false;
        drafter.published = &published;
        published_prepare(&published, &drafter.recipe);
    }
    bool is_corpus = false;
    if (request->path && !prose_recognize(arena, request, &is_corpus, error))
        return false;
    if (!request->path || is_corpus)
        return draft_whole(&drafter, yaml, error);
    if (!load(&drafter, error) ||
        !task_find(arena, &drafter.reading.dataset, &drafter.reading.spec, &drafter.task, error))
        return prose_advise(arena, request, error);

    if (!choose_recipe(&drafter, error))
        return false;
    settle_target(&drafter);
    if (!task->x->tokens)
        columns_describe(&drafter.remarks, task->x);
    if (!task->x->tokens && !task->x->timing)
        point_out_leaks(&drafter);

    Config config;
    if (!reading_configure(&drafter.reading, drafter.recipe.data, &config, error))
        return false;
    *yaml = write_config(&drafter, tree_get(config.root, "data"));
    return true;
}

bool draft_is_untouched(Bytes bytes)
{
    const uint8_t *end = memchr(bytes.data, '\n', bytes.size);
    if (!end)
        return false;
    size_t length = (size_t)(end - bytes.data) + 1;
    Arena arena = {0};
    const char *wanted = first_line(&arena, end + 1, bytes.size - length);
    bool same = strlen(wanted) == length && memcmp(wanted, bytes.data, length) == 0;
    arena_free(&arena);
    return same;
}
