#include "sweep/out_of_fold.h"

#include "base/memory.h"
#include "predict/ensemble.h"
#include "predict/predictions.h"
#include "train/best.h"
#include "train/holdout.h"
#include "train/weights.h"

/* Larger answers than this, and images, are written as an array. */
enum { MOST_COLUMNS = 1024 };

typedef struct {
    WorkerContext *shared;
    Arena *arena;
    Ensemble ensemble;
    int *folds; /* of each row */
} Collection;

typedef struct {
    Checkpoint checkpoint;
    Experiment experiment;
    Answers answers;
    Inference inference;
    Device device;
} Member;

static bool read_member(Member *member, Arena *arena, const char *folder, Error *error)
{
    Experiment *experiment = &member->experiment;
    const char *path = NULL;
    return checkpoint_locate(arena, folder, &path, error) &&
           checkpoint_read(arena, path, &member->checkpoint, NULL, error) &&
           best_choose(arena, folder, sink_silent(), &member->checkpoint, error) &&
           experiment_read_stored(experiment, arena, &member->checkpoint, (Overrides){0}, error) &&
           experiment_load_data(experiment, (DataRequest){.skip[SPLIT_TEST] = true}, error) &&
           holdout_check(experiment, SPLIT_VAL, &member->checkpoint.info, error) &&
           experiment_build(experiment, error);
}

static bool open_member(Member *member, WorkerContext *shared, Error *error)
{
    const Experiment *experiment = &member->experiment;
    const Samples *all = &experiment->dataset.fold->all;
    Answers *answers = &member->answers;
    *answers = (Answers){.inputs = all->split.count,
                         .draws = 1,
                         .sources = all->sources,
                         .positions = all->positions,
                         .id_name = all->id_name,
                         .ids = all->ids};
    Weights weights;
    Backend *backend = NULL;
    worker_start_device(shared, &member->device, &experiment->spec, 1);
    if (!program_predict(&experiment->program, NULL, false, &answers->prediction, error) ||
        !weights_trained(experiment, &member->checkpoint, sink_silent(), &weights, error) ||
        !device_finish(&member->device, sink_silent(), &backend, error))
        return false;
    answers_describe(answers, experiment->spec.chances);
    member->inference = (Inference){experiment, &answers->prediction, weights.values,
                                    experiment->dataset.splits[SPLIT_VAL], .draws = 1};
    if (!inference_open(&member->inference, backend, error))
        return false;
    answers->prediction.shape = member->inference.groups.shape;
    return true;
}

static bool begin_collection(Collection *collection, Answers *answers, Error *error)
{
    answers->folds = collection->folds =
        memory_take(collection->arena, answers->inputs, sizeof(int), "the answers", error);
    return collection->folds &&
           ensemble_open(&collection->ensemble, collection->arena, answers, false, error);
}

static bool add_member(Collection *collection, Member *member, Error *error)
{
    const Dataset *dataset = &member->experiment.dataset;
    if (!open_member(member, collection->shared, error) ||
        (!collection->folds && !begin_collection(collection, &member->answers, error)) ||
        !ensemble_add(&collection->ensemble, &member->answers, &member->inference,
                      dataset->fold->places, error))
        return false;
    for (int64_t i = 0; i < dataset->splits[SPLIT_VAL].count; i++)
        collection->folds[dataset->fold->places[i]] = member->experiment.data.fold;
    return true;
}

static bool write_rows(Ensemble *ensemble, const char *path, Error *error)
{
    PredictionFile file;
    if (!predictions_begin(&file, ensemble->answers, path, false, error))
        return false;
    bool ok = true;
    for (OutputRows row; ok && (ok = ensemble_next(ensemble, &row, error)) && row.count;) {
        Answer answer = answer_of(ensemble->answers, row.first, row.values);
        ok = predictions_append(&file, &answer, error);
    }
    return predictions_end(&file, ok, error);
}

/* Only the first run is kept in memory, to describe the answers. */
bool out_of_fold_write(WorkerContext *shared, Arena *arena, const Task *task, const char **name,
                       Error *error)
{
    Collection collection = {shared, .arena = arena};
    bool ok = true;
    for (int i = 0; ok && i < task->words.count; i++) {
        Arena scratch = {0};
        Arena *own = i ? &scratch : arena;
        Member *member = ARENA_NEW(own, Member);
        ok = read_member(member, own, path_join(own, task->folder, task->words.items[i]), error) &&
             (!member->experiment.program.outputs.count || add_member(&collection, member, error));
        device_close(&member->device);
        arena_free(&scratch);
    }
    if (!ok || !collection.folds)
        return ok;
    const Answers *answers = collection.ensemble.answers;
    if (answers->prediction.caveat)
        worker_send(shared,
                    &(Reply){REPLY_WARNING, task->number, .message = answers->prediction.caveat});
    Shape shape = answers->prediction.shape;
    bool is_table = answers->classes || (shape.rank <= 1 && shape_count(shape) <= MOST_COLUMNS);
    *name = is_table ? OUT_OF_FOLD_CSV : OUT_OF_FOLD_NPY;
    return write_rows(&collection.ensemble, path_join(arena, task->folder, *name), error);
}
