#include "train/input_groups.h"

#include "base/storage.h"

#include <string.h>

/* Group i is for texts of up to SHORTEST << i tokens. */
enum { SHORTEST = 16, MOST_GROUPS = 32, TOKENS_IN_A_BATCH = 1024 };

typedef struct {
    Arena *arena;
    const Experiment *experiment;
    const Prediction *prediction;
    int index; /* of the field of texts */
    const Field *field;
    Split inputs;
} Texts;

/* The index of the only field that the output reads, if that holds padded texts; else -1. */
static int find_texts(Fields fields, const Prediction *prediction)
{
    int x = fields_find(fields, "x");
    for (int i = 0; i < fields.count; i++)
        if (prediction->reads[i] != (i == x))
            return -1;
    return x >= 0 && fields.items[x].tokenizer && fields.items[x].has_void && !prediction->random
               ? x
               : -1;
}

static int64_t text_length(const Texts *texts, int64_t text)
{
    const void *row = split_row(&texts->inputs, texts->field, texts->index, text);
    int64_t length = 1;
    while (length < texts->field->dim[0] &&
           field_stored(texts->field, row, length) < (float)texts->field->classes.count)
        length++;
    return length;
}

static bool is_same_state(const StateTable *a, const StateTable *b)
{
    bool same = a->slots.count == b->slots.count;
    for (int i = 0; same && i < a->slots.count; i++)
        same = shape_equal(a->slots.items[i].shape, b->slots.items[i].shape);
    return same;
}

/* False if the model is only for texts of its full length, as one that flattens them is. */
static bool build_for_length(const Texts *texts, int64_t length, InputGroup *group)
{
    const Experiment *experiment = texts->experiment;
    Fields fields = experiment->program.fields;
    Field *shorter = arena_copy(texts->arena, fields.items, (size_t)fields.count * sizeof *shorter);
    shorter[texts->index].dim[0] = length;
    Dataset *dataset = ARENA_NEW(texts->arena, Dataset);
    dataset->fields = (Fields){shorter, fields.count};
    Program *program = ARENA_NEW(texts->arena, Program);
    Prediction prediction;
    Error ignored;
    if (!program_build(&experiment->spec, &experiment->data, dataset, program, &ignored) ||
        !is_same_state(program->state, experiment->program.state) ||
        !program_predict(program, texts->prediction->name, false, &prediction, &ignored))
        return false;
    *group = (InputGroup){prediction.graph, prediction.shape,
                          (int)ceil_div(TOKENS_IN_A_BATCH, length), .fields = dataset->fields};
    Shape whole = prediction.shape;
    if (!shape_equal(whole, texts->prediction->shape) && whole.dim[0] == length)
        whole.dim[0] = texts->field->dim[0];
    return shape_equal(whole, texts->prediction->shape);
}

static int size_class(int64_t length)
{
    int class = 0;
    while ((int64_t)SHORTEST << class < length)
        class ++;
    return class;
}

/* A few texts join the next longer group, where their padding costs less than another graph would.
 * `group_of` gets the group of each size class. */
static bool build_groups(const Texts *texts, const int64_t *lengths, Target target,
                         InputGroups *all, uint8_t *group_of)
{
    int64_t tokens_worth_a_graph = target.architecture ? 1 << 17 : 64;
    int64_t counts[MOST_GROUPS] = {0};
    for (int64_t i = 0; i < texts->inputs.count; i++)
        counts[size_class(lengths[i])]++;
    int64_t waiting = 0;
    int64_t left = texts->inputs.count;
    for (int class = 0; left; class ++) {
        int64_t length = min64((int64_t)SHORTEST << class, texts->field->dim[0]);
        group_of[class] = (uint8_t)all->groups.count;
        waiting += counts[class];
        if (waiting < left && waiting * length < tokens_worth_a_graph)
            continue;
        InputGroup group;
        if (!build_for_length(texts, length, &group))
            return false;
        group.inputs.count = waiting;
        VEC_PUSH(texts->arena, all->groups, group);
        left -= waiting;
        waiting = 0;
    }
    return true;
}

static bool gather_rows(const Texts *texts, const InputGroups *all, InputGroup *group, Error *error)
{
    int64_t size = field_row_bytes(&group->fields.items[texts->index]);
    char *rows = storage_take(texts->arena, group->inputs.count, size, "the texts", error);
    group->inputs.rows = (const void **)ARENA_ARRAY(texts->arena, void *, group->fields.count);
    group->inputs.rows[texts->index] = rows;
    for (int64_t i = 0, row = 0; rows && i < texts->inputs.count; i++)
        if (&all->groups.items[all->group_of[i]] == group)
            memcpy(rows + row++ * size, split_row(&texts->inputs, texts->field, texts->index, i),
                   (size_t)size);
    return rows;
}

/* Which axis follows the text's length shows only in a graph of another length. */
static bool has_steps(const Texts *texts)
{
    InputGroup shorter;
    return texts->field->dim[0] > 1 &&
           build_for_length(texts, texts->field->dim[0] - 1, &shorter) &&
           !shape_equal(shorter.shape, texts->prediction->shape);
}

/* Leaves `all` without groups if the model takes no other length. */
static bool group_texts(const Texts *texts, Target target, InputGroups *all, Error *error)
{
    int64_t count = texts->inputs.count;
    int64_t *lengths = ARENA_ARRAY(texts->arena, int64_t, count);
    int64_t longest = 0;
    for (int64_t i = 0; i < count; i++) {
        lengths[i] = text_length(texts, i);
        longest = max64(longest, lengths[i]);
    }
    uint8_t of_class[MOST_GROUPS];
    if (!build_groups(texts, lengths, target, all, of_class)) {
        all->groups.count = 0;
        return true;
    }
    uint8_t *group_of = ARENA_ARRAY(texts->arena, uint8_t, count);
    for (int64_t i = 0; i < count; i++)
        group_of[i] = of_class[size_class(lengths[i])];
    all->group_of = group_of;
    if (has_steps(texts)) {
        all->lengths = lengths;
        all->shape.dim[0] = longest;
    }
    VEC_EACH (group, all->groups)
        if (!gather_rows(texts, all, group, error))
            return false;
    return true;
}

bool input_groups_make(const Experiment *experiment, const Prediction *prediction, Split inputs,
                       Target target, InputGroups *groups, Error *error)
{
    Arena *arena = experiment->config.arena;
    Fields fields = experiment->program.fields;
    int x = find_texts(fields, prediction);
    *groups = (InputGroups){.shape = prediction->shape};
    if (x >= 0 && inputs.count &&
        !group_texts(&(Texts){arena, experiment, prediction, x, &fields.items[x], inputs}, target,
                     groups, error))
        return false;
    if (!groups->groups.count)
        VEC_PUSH(arena, groups->groups,
                 (InputGroup){prediction->graph, prediction->shape,
                              experiment->spec.train.batch_size, fields, inputs});
    return true;
}
