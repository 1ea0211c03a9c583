/* Training runs against PyTorch's, which the scripts in scripts/fixtures recorded. Finite
 * differences cannot see a formula that is wrong in value and gradient alike; these can. */
#include "formats/safetensors.h"
#include "model/optimizer_spec.h"
#include "program/objective.h"
#include "support/programs.h"

#include <string.h>

enum { CLASSES = 3 };

typedef struct {
    Arena *arena;
    const Safetensors *file;
    const char *name;
} Case;

static Safetensors read_fixture(Arena *arena, const char *name)
{
    Safetensors file;
    Error error;
    const char *path = arena_format(arena, "tests/program/%s.safetensors", name);
    CHECK_OK(safetensors_read(arena, path, &file, &error), error);
    CHECK(file.metadata.count > 0);
    return file;
}

static const Array *find(const Case *c, const char *folder, const char *name)
{
    const char *path = arena_format(c->arena, "%s/%s%s", c->name, folder, name);
    const Array *array = safetensors_find(c->file, path);
    if (!array)
        FAIL("PyTorch has no tensor %s", path);
    return array;
}

static double tolerance(const Case *c)
{
    const Array *stated =
        safetensors_find(c->file, arena_format(c->arena, "%s/tolerance", c->name));
    return stated ? array_get(stated, 0) : 2e-5;
}

static float *floats_of(Arena *arena, const Array *array)
{
    float *values = ARENA_ARRAY(arena, float, array_span(array, 0));
    array_to_floats(array, 0, array_span(array, 0), values);
    return values;
}

static Field describe(const char *name, const Array *array)
{
    Field field = {.name = name, .rank = array->rank - 1, .scale = 1};
    memcpy(field.dim, array->dim + 1, (size_t)field.rank * sizeof(int64_t));
    field.classes.count = field.rank == 0 ? CLASSES : 0;
    return field;
}

static bool is_model_tensor(const Slot *slot)
{
    return slot->role == SLOT_PARAMETER || slot->role == SLOT_STATISTIC;
}

static float *load_state(const Case *c, const Program *program)
{
    float *state = ARENA_ARRAY(c->arena, float, program->state->floats);
    VEC_EACH (slot, program->state->slots) {
        if (!is_model_tensor(slot))
            continue;
        const Array *array = find(c, "before/", slot->name);
        CHECK_STRING(shape_text(c->arena, slot_file_shape(slot)),
                     dims_text(c->arena, array->dim, array->rank));
        slot_from_file_order(slot, floats_of(c->arena, array), state);
    }
    program_start_state(program, state);
    return state;
}

static void check_state(const Case *c, const Program *program, const float *state)
{
    VEC_EACH (slot, program->state->slots) {
        if (!is_model_tensor(slot))
            continue;
        test_context("%s: %s", c->name, slot->name);
        const Array *wanted = find(c, "after/", slot->name);
        float *found = ARENA_ARRAY(c->arena, float, shape_count(slot->shape));
        slot_to_file_order(slot, state, found);
        for (int64_t i = 0; i < shape_count(slot->shape); i++)
            CHECK_CLOSE(found[i], array_get(wanted, i), tolerance(c));
    }
}

static double mean_loss(Backend *backend, const Program *program, int routine, int64_t epochs)
{
    double sums[2] = {0}; /* of the loss, and of any weights that padding gives the batches */
    Run run = {.routine = routine,
               .cursor = program->cursor,
               .count = epochs * program->cursor.batches_per_epoch,
               .meters = sums};
    Error error;
    CHECK_OK(backend->ops->run(backend, &run, &error), error);
    double mean = 0;
    meters_average(program->eval, sums, epochs * program->cursor.samples, &mean);
    return mean;
}

static void check_case(const Case *c, const char *yaml, TestDevice device)
{
    Arena *arena = c->arena;
    const Array *x = find(c, "", "x");
    const Array *y = find(c, "", "y");
    Field fields[] = {describe("x", x), describe("y", y)};
    Program program = test_program(arena, yaml, FIELDS_OF(fields), (int)x->dim[0]);
    const Array *rates = find(c, "", "rates");
    CHECK_INT(program.total_steps, rates->dim[0]);
    for (int64_t step = 0; step < program.total_steps; step++)
        CHECK_CLOSE(program_learning_rate(&program, step) / array_get(rates, step), 1, 1e-6);

    Column columns[] = {{floats_of(arena, x), .row_bytes = field_row_bytes(&fields[0])},
                        {floats_of(arena, y), .row_bytes = field_row_bytes(&fields[1])}};
    SampleSet set = {x->dim[0], columns, 2};
    int batch_size = (int)program.cursor.batch_size;
    Routine routines[] = {{program.train, .batch_size = batch_size},
                          {program.eval, .batch_size = batch_size}};
    Job job = {program.state, routines, 2, &set, .set_count = 1};
    float *state = load_state(c, &program);
    Backend *backend = test_backend(device);
    Error error;
    CHECK_OK(backend->ops->load(backend, &job, &error), error);
    CHECK_OK(backend->ops->write_state(backend, state, &error), error);

    const Array *losses = find(c, "", "losses");
    int64_t epochs = program.total_steps / program.steps_per_epoch;
    CHECK_CLOSE(mean_loss(backend, &program, 0, epochs), array_get(losses, 0), tolerance(c) / 2);
    CHECK_CLOSE(mean_loss(backend, &program, 1, 1), array_get(losses, 1), tolerance(c) / 2);
    CHECK_OK(backend->ops->read_state(backend, state, &error), error);
    backend->ops->close(backend);
    check_state(c, &program, state);
}

static void check_fixture(Arena *arena, const char *name, TestDevice device)
{
    Safetensors file = read_fixture(arena, name);
    VEC_EACH (config, file.metadata) {
        test_context("%s", config->key);
        check_case(&(Case){arena, &file, config->key}, config->value, device);
    }
}

BACKEND_TEST(training_matches_pytorch)
{
    check_fixture(arena, "torch", device);
}

BACKEND_TEST(attention_matches_pytorch)
{
    check_fixture(arena, "torch_attention", device);
}

BACKEND_TEST(recurrence_matches_pytorch)
{
    check_fixture(arena, "torch_recurrent", device);
}

static void check_covered(Arena *arena, const Safetensors *file, const Variants *variants)
{
    for (int i = 0; variants->at(i); i++) {
        const char *name = variants->at(i)->name;
        bool found = false;
        for (int k = 0; k < file->metadata.count; k++)
            for (const char *end = ",}"; *end; end++)
                found |= strstr(file->metadata.items[k].value,
                                arena_format(arena, ": %s%c", name, *end)) != NULL;
        if (!found)
            FAIL("the %s '%s' has no case in scripts/fixtures/make-torch-fixture.py",
                 variants->name, name);
    }
}

TEST(every_optimizer_and_schedule_has_a_case)
{
    Safetensors file = read_fixture(arena, "torch");
    check_covered(arena, &file, &optimizer_variants);
    check_covered(arena, &file, &schedule_variants);
}
