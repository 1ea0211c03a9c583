#include "support/programs.h"

#include "data/spec.h"
#include "program/objective.h"

static bool build(Arena *arena, const char *yaml, const Dataset *dataset, int ranks,
                  Program *program, Error *error)
{
    Config *config = ARENA_NEW(arena, Config);
    Spec *spec = ARENA_NEW(arena, Spec);
    DataSpec *data = ARENA_NEW(arena, DataSpec);
    if (!config_parse(config, arena, "test.yaml", yaml, (Overrides){0}, error) ||
        !spec_read(config, spec, error) || !data_spec_read(config, spec->data, data, error))
        return false;
    spec->ranks = ranks;
    return program_build(spec, data, dataset, program, error);
}

bool try_program(Arena *arena, const char *yaml, Fields fields, int samples, Program *program,
                 Error *error)
{
    Dataset dataset = {.fields = fields, .splits[SPLIT_TRAIN].count = samples};
    return build(arena, yaml, &dataset, 1, program, error);
}

Program test_program_for_ranks(Arena *arena, const char *yaml, Fields fields, int samples)
{
    Program program;
    Error error;
    Dataset dataset = {.fields = fields, .splits[SPLIT_TRAIN].count = samples};
    CHECK_OK(build(arena, yaml, &dataset, 2, &program, &error), error);
    return program;
}

Program test_program_of_data(Arena *arena, const char *yaml, const Dataset *dataset)
{
    Program program;
    Error error;
    CHECK_OK(build(arena, yaml, dataset, 1, &program, &error), error);
    return program;
}

Program test_program(Arena *arena, const char *yaml, Fields fields, int samples)
{
    Program program;
    Error error;
    CHECK_OK(try_program(arena, yaml, fields, samples, &program, &error), error);
    CHECK_OK(graph_verify(program.train, &error) && graph_verify(program.eval, &error), error);
    CHECK_OK(!program.init || graph_verify(program.init, &error), error);
    return program;
}

Prediction test_prediction(const Program *program, const char *name)
{
    Prediction prediction;
    Error error;
    CHECK_OK(program_predict(program, name, false, &prediction, &error), error);
    CHECK_OK(graph_verify(prediction.graph, &error), error);
    return prediction;
}

Trial program_trial(Arena *arena, const Program *program, const Graph *graph)
{
    int classes = 256;
    for (int i = 0; i < program->fields.count; i++)
        if (program->fields.items[i].classes.count)
            classes = (int)min64(classes, program->fields.items[i].classes.count);
    Trial trial = trial_new(arena, (Graph *)graph, (int)program->cursor.samples,
                            (int)program->cursor.batch_size, classes);
    trial.cursor.accumulate = program->cursor.accumulate;
    program_start_state(program, trial.state);
    return trial;
}

Oracle trial_advance(Arena *arena, Trial *trial)
{
    int64_t floats = trial->graph->state->floats;
    double *state = ARENA_ARRAY(arena, double, floats);
    for (int64_t i = 0; i < floats; i++)
        state[i] = trial->state[i];
    Oracle oracle = {0};
    for (int64_t i = 0; i < trial->count; i++) {
        oracle = oracle_evaluate(arena, trial->graph, state, &trial->set, &trial->cursor,
                                 trial->first + (uint64_t)i, false);
        oracle_commit(&oracle, state);
    }
    for (int64_t i = 0; i < floats; i++)
        trial->state[i] = (float)state[i];
    return oracle;
}

const double *trial_output(Arena *arena, Trial trial, const Program *program, const char *name)
{
    trial.graph = (Graph *)test_prediction(program, name).graph;
    trial.count = 1;
    return trial_advance(arena, &trial).values[trial.graph->outputs.items[0].value];
}

const double *trial_means(Arena *arena, Trial trial)
{
    const Graph *g = trial.graph;
    double *sums = ARENA_ARRAY(arena, double, g->meters.count);
    int64_t samples = 0;
    int64_t batches = trial.count;
    trial.count = 1;
    for (int64_t batch = 0; batch < batches; batch++, trial.first++) {
        Oracle oracle = trial_advance(arena, &trial);
        samples += oracle.live;
        for (int i = 0; i < g->meters.count; i++)
            sums[i] += *oracle.values[g->meters.items[i].value];
    }
    double *means = ARENA_ARRAY(arena, double, g->meters.count);
    meters_average(g, sums, samples, means);
    return means;
}

float *trial_tensor(const Trial *trial, const char *name)
{
    const StateTable *state = trial->graph->state;
    int slot = state_find(state, name);
    if (slot < 0)
        FAIL("there is no tensor '%s'", name);
    return trial->state + state->slots.items[slot].offset;
}

Trial classifier_trial(Arena *arena, const char *layers, Field x, int batch_size, int samples)
{
    Field *fields = arena_copy(arena, (Field[]){x, LABEL_FIELD("y", 3)}, 2 * sizeof(Field));
    const char *yaml = arena_format(arena,
                                    "model: [%s{type: dense, units: 3}]\nloss: cross_entropy\n"
                                    "optimizer: {type: sgd, lr: 0.01}\n"
                                    "train: {epochs: 1, batch_size: %d}\n",
                                    layers, batch_size);
    Program program = test_program(arena, yaml, (Fields){fields, 2}, samples);
    return program_trial(arena, &program, program.train);
}
