#include "model/branches.h"

#include "base/text.h"

enum { SAMPLES = 5, BATCH = 3, BRANCHES_IN_A_GRAPH = 12 };

static const Field fields[] = {
    REAL_FIELD("image", 5, 4, 3),
    REAL_FIELD("pixel", 1, 1, 3),
    REAL_FIELD("vector", 3),
    LABEL_FIELD("y", 4),
};

typedef struct {
    Text networks, loss, label;
    int count;
} Draft;

static Draft draft_new(Arena *arena)
{
    return (Draft){{.arena = arena}, {.arena = arena}, {.arena = arena}, 0};
}

/* The sine gives each element a slope of its own, where a plain sum would hide a permutation. */
static void draft_add(Draft *draft, Branch branch, Inputs wanted)
{
    for (int field = 0; field < 3; field++) {
        if (!(branch.inputs & wanted & 1 << field))
            continue;
        const char *input = fields[field].name;
        int n = ++draft->count;
        text_printf(&draft->networks,
                    "  net%d: [{type: dense, units: 6, init: pytorch},"
                    " {type: expr, value: 'input[1:5]', name: a}, %s]\n",
                    n, branch.layers);
        text_printf(&draft->loss, "  term%d: sum(sin(2 * net%d(%s) + 1))\n", n, n, input);
        text_printf(&draft->label, "net%d is %s on %s; ", n, branch.layers, input);
    }
}

static Trial draft_trial(Arena *arena, const Draft *draft)
{
    const char *yaml =
        arena_format(arena,
                     "networks:\n  flow: [{type: conditional_hint, split: 2, hidden: "
                     "3}]\n%sloss:\n%soptimizer: {type: sgd, lr: 0.002}\ntrain: {batch_size: %d}\n",
                     text_string(&draft->networks), text_string(&draft->loss), BATCH);
    test_context("%s", text_string(&draft->label));
    Program program = test_program(arena, yaml, FIELDS_OF(fields), SAMPLES);
    Trial trial = program_trial(arena, &program, program.train);
    /* Biases of exactly zero would put a relu of a dead input on its kink. */
    VEC_EACH (slot, program.state->slots)
        for (int64_t i = 0; slot->role == SLOT_PARAMETER && i < shape_count(slot->shape); i++)
            trial.state[slot->offset + i] +=
                0.2F * random_uniform(1, 1, (uint64_t)slot->offset, (uint32_t)i) - 0.1F;
    return trial;
}

void branch_check_gradients(Branch branch)
{
    Arena arena = {0};
    Draft draft = draft_new(&arena);
    draft_add(&draft, branch, ON_ANY);
    Trial trial = draft_trial(&arena, &draft);
    trial_check_gradients(&arena, &trial, trial.graph->meters.items[0].value);
    arena_free(&arena);
}

void branches_check_backend(const Branch *branches, int count, TestDevice device)
{
    for (int i = 0; i < count;) {
        Backend *backend = test_backend(device);
        Arena arena = {0};
        Draft draft = draft_new(&arena);
        for (; i < count && draft.count < BRANCHES_IN_A_GRAPH; i++)
            draft_add(&draft, branches[i], branches[i].inputs & ON_IMAGES ? ON_IMAGES : ON_VECTOR);
        Trial trial = draft_trial(&arena, &draft);
        trial_check(&arena, &trial, backend);
        arena_free(&arena);
    }
}
