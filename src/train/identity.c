#include "train/identity.h"

#include "config/resolved.h"
#include "train/resume.h"
#include "train/run_dir.h"

#include <stdlib.h>
#include <string.h>

static uint64_t hash_string(uint64_t seed, const char *text)
{
    return hash_bytes(seed, text, strlen(text));
}

/* Neither the order of a map's keys nor the spelling of a number counts. */
static uint64_t hash_tree(uint64_t seed, const Tree *tree)
{
    if (!tree)
        return seed;
    if (tree->kind == TREE_SCALAR) {
        char *end = NULL;
        double number = strtod(tree->text, &end);
        return *end ? hash_string(seed, tree->text) : hash_bytes(seed, &number, sizeof number);
    }
    uint64_t sum = 0;
    for (int i = 0; i < tree->count; i++) {
        const Tree *item = tree->items[i];
        sum += hash_tree(tree->kind == TREE_MAP ? hash_string(0, item->key) : (uint64_t)i, item);
    }
    return hash_bytes(seed, &sum, sizeof sum);
}

bool identity_of(const Experiment *experiment, const char *data, uint64_t *identity, Error *error)
{
    static const Origin origin = {.name = RUN_CONFIG};
    const char *text = config_resolved(&experiment->config);
    const Tree *resolved = NULL;
    if (!tree_parse(experiment->config.arena, &origin, text, strlen(text), &resolved, error))
        return error_prefix(error, "once written out, the config could not be read back");
    uint64_t hash = hash_string((uint64_t)experiment->spec.seed, experiment->spec.name);
    hash = hash_string(hash, data);
    hash = hash_tree(hash_tree(hash, tree_get(resolved, "model")), tree_get(resolved, "networks"));
    /* The same text gives another model under other vars. */
    *identity = hash_bytes(hash, &experiment->program.parameters, sizeof(int64_t));
    return true;
}

/* Another release read configs and data otherwise, so the identity in its mark cannot be compared.
 * Both identities are worked out again, as the run's checkpoint would have them read. */
static bool continues_older(Arena *arena, const Experiment *given, DataRequest request,
                            const char *folder, Error *error)
{
    Checkpoint checkpoint;
    Experiment before = {0};
    Experiment now = {0};
    uint64_t was = 0;
    uint64_t is = 0;
    if (!resume_find(arena, folder, sink_silent(), &checkpoint, error) || !checkpoint.path ||
        !experiment_read_continued(&now, arena, &given->config, &checkpoint.info, error) ||
        !experiment_read_stored(&before, arena, &checkpoint, (Overrides){0}, error) ||
        before.spec.seed != now.spec.seed || !experiment_load_data(&now, request, error))
        return false;
    before.dataset = now.dataset;
    return experiment_build(&now, error) && experiment_build(&before, error) &&
           identity_of(&before, checkpoint.info.data, &was, error) &&
           identity_of(&now, experiment_data_hash(&now), &is, error) && was == is;
}

/* If the config or data does not fit, it is simply another run. A failed disk is an error. */
static bool match_older(const Experiment *given, DataRequest request, const char *folder,
                        bool *matches, Error *error)
{
    Arena arena = {0};
    error->status = STATUS_OK;
    *matches = continues_older(&arena, given, request, folder, error);
    arena_free(&arena);
    return *matches || error->status != STATUS_SYSTEM;
}

bool identity_search(Experiment *given, DataRequest request, bool *is_built, const char **folder,
                     Error *error)
{
    RunMarks marks = {0};
    uint64_t identity = 0;
    *folder = NULL;
    *is_built = false;
    if (!run_dir_list_marks(given->config.arena, given->spec.name, &marks, error))
        return false;
    VEC_EACH (mark, marks) {
        bool is_older = mark->began < CHECKPOINT_FORMAT;
        if (!is_older && !*is_built) {
            if (!experiment_load_data(given, request, error) || !experiment_build(given, error) ||
                !identity_of(given, experiment_data_hash(given), &identity, error))
                return false;
            *is_built = true;
        }
        bool matches = mark->identity == identity;
        if (is_older && !match_older(given, request, mark->folder, &matches, error))
            return false;
        if (matches) {
            *folder = mark->folder;
            break;
        }
    }
    return true;
}
