#include "data/images/damage.h"

#include "data/images/pass.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_NAMED = 1000, ERROR_ROOM = 1400 };

typedef struct {
    Names messages; /* about the first MOST_NAMED files */
    int64_t count;
} Damage;

/* JPEG at an eighth of its size is quicker, and meets the same faults. */
static bool try_file(Arena *arena, const char *path, Error *error)
{
    return picture_load(arena, path, (PictureOptions){.least_side = 1}, &(Raster){0}, error);
}

/* A failure of the disk is no fault of the file's. */
static bool screen_file(const void *settings, Arena *arena, const char *path, void *row,
                        Error *error)
{
    (void)settings;
    bool is_damaged = *(bool *)row = !try_file(arena, path, error);
    return !is_damaged || error->status == STATUS_INPUT;
}

/* Sets `leaves`, unless it is NULL, for the samples of a source whose files are damaged. */
static bool screen_source(const DataContext *cx, const Source *source, bool *leaves, Damage *damage)
{
    Pass pass = {"damage", screen_file, .row_bytes = sizeof(bool), .decodes = true};
    const bool *is_damaged = pass_run(cx, source, &pass, cx->scratch);
    for (int64_t i = 0; is_damaged && i < source->array.dim[0]; i++) {
        if (!is_damaged[i])
            continue;
        if (leaves)
            leaves[i] = true;
        Arena arena = {0};
        Error cause;
        if (++damage->count <= MOST_NAMED && !try_file(&arena, source->strings[i], &cause)) {
            if (source->sheet)
                error_fill_prefix(&cause, "%s", source_where(cx, source, i));
            VEC_PUSH(cx->scratch, damage->messages, arena_string(cx->scratch, cause.message));
        }
        arena_free(&arena);
    }
    return is_damaged;
}

static bool drop_from_split(const DataContext *cx, FieldLoads loads, SplitId split, Damage *damage)
{
    int64_t count = 0;
    VEC_EACH (load, loads)
        count = max64(count, load_count(load, split));
    bool *leaves = ARENA_ARRAY(cx->scratch, bool, (size_t)count);
    VEC_EACH (load, loads)
        VEC_EACH (source, load->sources)
            if ((*source)->split == split && (*source)->kind == SOURCE_IMAGES &&
                !screen_source(cx, *source, leaves + (*source)->first, damage))
                return false;
    if (!memchr(leaves, true, (size_t)count))
        return true;
    VEC_EACH (load, loads)
        VEC_EACH (source, load->sources)
            if ((*source)->split == split && !source_drop(cx, *source, leaves + (*source)->first))
                return context_fail(cx, "%s: none of its images can be read", (*source)->name);
    return true;
}

bool damage_drop(const DataContext *cx, FieldLoads loads)
{
    Damage damage = {0};
    bool ok = true;
    for (SplitId split = 0; cx->spec->images.damaged == DAMAGED_DROP && split < SPLIT_COUNT;
         split++)
        ok = ok && drop_from_split(cx, loads, split, &damage);
    VEC_EACH (message, damage.messages)
        context_note(cx, "left out: %s", *message);
    if (damage.count > 1)
        context_note(cx, "left out %" PRId64 " damaged images in all", damage.count);
    return ok;
}

/* Those that the error has no room for become notes. */
void damage_explain(const DataContext *cx, FieldLoads loads)
{
    Damage damage = {0};
    VEC_EACH (load, loads)
        VEC_EACH (source, load->sources)
            if ((*source)->kind == SOURCE_IMAGES && !screen_source(cx, *source, NULL, &damage))
                return;
    Text lines = {.arena = cx->scratch};
    int64_t shown = 0;
    VEC_EACH (message, damage.messages) {
        bool fits = !shown || lines.length + strlen(*message) < ERROR_ROOM;
        if (fits)
            text_printf(&lines, "\n  %s", *message);
        else
            context_note(cx, "%s", *message);
        shown += fits;
    }
    if (damage.count)
        error_fill(cx->error, STATUS_INPUT,
                   "%" PRId64 " image%s cannot be read%s; replace or remove %s, or set "
                   "data.images.damaged=drop:%s",
                   damage.count, plural(damage.count),
                   shown < damage.count ? ", of which the notes name more" : "",
                   damage.count == 1 ? "it" : "them", text_string(&lines));
}
