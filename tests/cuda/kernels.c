/* Generated code compiles. This needs NVRTC, but no GPU. */
#include "base/numbers.h"
#include "base/text.h"
#include "emit/emit.h"
#include "runtime/jit.h"
#include "support/programs.h"
#include "support/random_graphs.h"

#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

static PlanCode code_of(Arena *arena, const Graph *graph, Target target, int batch_size)
{
    Plan *plan = ARENA_NEW(arena, Plan);
    Error error;
    CHECK_OK(plan_compile(arena, graph, target, batch_size, plan, &error), error);
    MemoryMap map = memory_map(arena, plan, 1, 4);
    return emit_plan(arena, plan, 0, &map);
}

static bool build(Arena *arena, JitModule *modules, int count, int architecture, Error *error)
{
    Nvrtc nvrtc = {0};
    if (!nvrtc_open(arena, &nvrtc, error))
        test_skip("%s", error->message);
    return jit_build(arena, &nvrtc, architecture, modules, count, error);
}

static PlanCode check_compiles(Arena *arena, const Graph *graph, Target target, int batch_size)
{
    PlanCode code = code_of(arena, graph, target, batch_size);
    Error error;
    CHECK_OK(build(arena, code.modules.items, code.modules.count, target.architecture, &error),
             error);
    VEC_EACH (module, code.modules)
        CHECK(module->image.size > 4 && memcmp(module->image.data, "\177ELF", 4) == 0);
    return code;
}

static Bytes compiled(Arena *arena, const char *source, int architecture)
{
    JitModule module = {0};
    VEC_PUSH(arena, module.sources, source);
    Error error;
    CHECK_OK(build(arena, &module, 1, architecture, &error), error);
    return module.image;
}

static const Target targets[] = {
    {PRECISION_BF16, ENGINE_RESIDENT, 90, 132, .shared_bytes = 227 << 10},
    {PRECISION_BF16, ENGINE_LIBRARY, 90, 132, .shared_bytes = 227 << 10},
    {PRECISION_FP32, ENGINE_RESIDENT, 90, 132, .shared_bytes = 227 << 10},
    {PRECISION_BF16, ENGINE_AUTO, 86, 82,
     .shared_bytes = 99 << 10}, /* no overlap, less shared memory */
    {PRECISION_FP32, ENGINE_AUTO, 75, 40, .shared_bytes = 64 << 10}, /* no resident engine */
};

static void compile_trials(Arena *arena, Trial (*make)(Arena *arena, uint64_t seed))
{
    const char *setting = getenv("NNTRAIN_TEST_SEEDS");
    long seeds = setting ? strtol(setting, NULL, 10) : COUNT_OF(targets);
    for (int seed = 0; seed < seeds; seed++) {
        Trial trial = make(arena, (uint64_t)seed);
        Target target = targets[seed % COUNT_OF(targets)];
        test_context("seed %d", seed);
        check_compiles(arena, trial.graph, target, (int)trial.cursor.batch_size);
    }
}

TEST(random_graphs_compile)
{
    compile_trials(arena, random_graph_trial);
}

TEST(random_models_compile)
{
    compile_trials(arena, random_model_trial);
}

static Field fields[] = {REAL_FIELD("x", 12, 12, 3), LABEL_FIELD("y", 5)};

/* Between them these layers reach every template. */
static const char every_template[] =
    "data: {augment: [mixup]}\n"
    "model:\n"
    "  - {type: conv, filters: 8, kernel: 3, padding: same, name: secret_name}\n"
    "  - batch_norm\n"
    "  - {type: conv, filters: 8, kernel: 3, stride: 2, groups: 2, activation: relu}\n"
    "  - {type: conv_transpose, filters: 20, kernel: 2, stride: 2}\n"
    "  - {type: max_pool, size: 2}\n"
    "  - {type: flatten, name: features}\n"
    "  - {type: embedding, size: 4, from: y, name: hint}\n"
    "  - {type: concat, from: [features, hint]}\n"
    "  - {type: dropout, rate: 0.1}\n"
    "  - {type: dense, units: 5}\n"
    "loss: cross_entropy\n"
    "optimizer: {type: sgd, lr: 0.1}\n"
    "train: {epochs: 1, batch_size: 100}\n";

TEST(every_template_compiles_for_every_target)
{
    Program program = test_program(arena, every_template, FIELDS_OF(fields), 1000);
    for (int i = 0; i < COUNT_OF(targets); i++) {
        test_context("target %d", i);
        PlanCode code = check_compiles(arena, program.train, targets[i], 100);
        int linked = 0;
        VEC_EACH (module, code.modules) {
            linked += module->sources.count > 1;
            VEC_EACH (source, module->sources)
                CHECK(!strstr(*source, "secret_name"));
        }
        CHECK(linked > 0 || targets[i].engine != ENGINE_RESIDENT);
    }
}

static Field tokens[] = {REAL_FIELD("x", 200, 16), LABEL_FIELD("y", 5)};

static const Graph *transformer(Arena *arena, int depth)
{
    const char *yaml = arena_format(
        arena,
        "model: [{type: dense, units: 64}, {type: transformer, heads: 1, dropout: 0.1, repeat: %d},"
        " global_avg_pool, {type: dense, units: 5}]\n"
        "loss: cross_entropy\noptimizer: sgd\ntrain: {epochs: 1, batch_size: 4}\n",
        depth);
    return test_program(arena, yaml, FIELDS_OF(tokens), 100).train;
}

/* The rest of a transformer's kernels are slow to compile, and have no template of their own. */
TEST(the_templates_of_transformers_compile)
{
    static const char *const templates[] = {"attend<", "attend_backwards<", "cross_entropy<",
                                            "grid_dense<"};
    static Field text[] = {REAL_FIELD("x", 64, 64), LABEL_FIELD("y", 5)};
    const char *yaml = "model: [{type: attention, heads: 1, causal: true}, global_avg_pool,\n"
                       "        {type: dense, units: 2048}]\n"
                       "loss: cross_entropy\noptimizer: sgd\ntrain: {epochs: 1, batch_size: 4}\n";
    const Graph *graph = test_program(arena, yaml, FIELDS_OF(text), 100).train;
    PlanCode code = code_of(arena, graph, target_typical_gpu(PRECISION_BF16, ENGINE_AUTO), 4);
    JitModule chosen[COUNT_OF(templates)];
    for (int i = 0; i < COUNT_OF(templates); i++) {
        test_context("%s", templates[i]);
        JitModule *module = code.modules.items;
        while (!strstr(module->sources.items[0], templates[i]))
            CHECK(++module < code.modules.items + code.modules.count);
        chosen[i] = *module;
    }
    Error error;
    CHECK_OK(build(arena, chosen, COUNT_OF(chosen), 90, &error), error);
    CHECK_OK(build(arena, chosen, 1, 86, &error), error);
}

static PlanCode replica_code(Arena *arena, double rate, double decay, double dropout)
{
    const char *yaml =
        arena_format(arena,
                     "{model: [flatten, {type: dense, units: 8}, {type: dropout, rate: %g}, "
                     "{type: dense, units: 5}], loss: cross_entropy, "
                     "optimizer: {type: adamw, lr: %g, weight_decay: %g, schedule: cosine}}",
                     dropout, rate, decay);
    Plan *plan = ARENA_NEW(arena, Plan);
    Error error;
    CHECK_OK(plan_compile(arena, test_program(arena, yaml, FIELDS_OF(fields), 100).train,
                          target_typical_gpu(PRECISION_TF32, ENGINE_AUTO), 32, plan, &error),
             error);
    MemoryMap map = memory_map(arena, plan, 1, 2);
    map.is_replica = true;
    return emit_plan(arena, plan, 0, &map);
}

TEST(replicas_that_differ_in_numbers_have_the_same_code)
{
    PlanCode one = replica_code(arena, 0.1, 0.01, 0.5);
    PlanCode other = replica_code(arena, 0.003, 0.2, 0.125);
    CHECK(one.modules.count == other.modules.count);
    for (int i = 0; i < one.modules.count; i++)
        CHECK(!strcmp(one.modules.items[i].sources.items[0],
                      other.modules.items[i].sources.items[0]));
    Error error;
    CHECK_OK(build(arena, one.modules.items, one.modules.count, 90, &error), error);
}

TEST(repeated_layers_share_their_kernels)
{
    int kernels[2] = {0};
    for (int k = 0; k < 2; k++) {
        Target target = target_typical_gpu(PRECISION_BF16, ENGINE_AUTO);
        PlanCode code = code_of(arena, transformer(arena, 3 + 5 * k), target, 4);
        VEC_EACH (module, code.modules)
            for (const char *at = module->sources.items[0]; (at = strstr(at, "__global__")); at++)
                kernels[k]++;
    }
    CHECK(kernels[1] <= kernels[0]);
}

TEST(a_data_parallel_step_compiles_under_both_engines)
{
    Program program = test_program_for_ranks(arena, every_template, FIELDS_OF(fields), 1000);
    for (int i = 0; i < 2; i++)
        check_compiles(arena, program.train, targets[i], 50);
}

static int count_in_code(PlanCode code, const char *text)
{
    int count = 0;
    VEC_EACH (module, code.modules)
        VEC_EACH (source, module->sources)
            for (const char *at = *source; (at = strstr(at, text)); at++)
                count++;
    return count;
}

/* Blocks share the LSTM: as a cluster on the first target, and cooperatively on the last. */
TEST(a_recurrent_layer_compiles_for_the_newest_and_the_oldest_card)
{
    const Field steps[] = {REAL_FIELD("x", 6, 3)};
    const char *yaml = "model: [{type: lstm, units: 192, output: last}]\nloss: sum(output)\n"
                       "optimizer: {type: sgd, lr: 0.1}\ntrain: {batch_size: 1}\n";
    Program program = test_program(arena, yaml, FIELDS_OF(steps), 2);
    CHECK(count_in_code(check_compiles(arena, program.train, targets[0], 1), "ClusterMail") == 2);
    Target oldest = targets[COUNT_OF(targets) - 1];
    CHECK(count_in_code(check_compiles(arena, program.train, oldest, 1), "DeviceMail") == 2);
}

static PlanCode code_of_dense_layers(Arena *arena, int layers, const char *optimizer)
{
    Text config = {.arena = arena};
    text_puts(&config, "model: [flatten, ");
    for (int i = 0; i < layers; i++)
        text_printf(&config, "{type: dense, units: %d, activation: relu}, ", 16 + i);
    text_printf(&config,
                "{type: dense, units: 5}]\nloss: cross_entropy\noptimizer: %s\n"
                "train: {epochs: 1, batch_size: 100}\n",
                optimizer);
    Program program = test_program(arena, text_string(&config), FIELDS_OF(fields), 1000);
    return code_of(arena, program.train, targets[0], 100);
}

TEST(only_what_a_schedule_rounds_down_is_divided_exactly)
{
    PlanCode smooth = code_of_dense_layers(arena, 1, "{type: adam, schedule: cosine}");
    PlanCode stepped =
        code_of_dense_layers(arena, 1, "{type: adam, schedule: {type: step, every: 7 steps}}");
    CHECK(count_in_code(stepped, "op_floor(") > 0);
    CHECK(count_in_code(stepped, "op_div(") > count_in_code(smooth, "op_div("));
    CHECK_INT(count_in_code(stepped, "quick_sqrt("), count_in_code(smooth, "quick_sqrt("));
}

TEST(a_deep_model_of_unlike_layers_compiles_in_short_pieces)
{
    PlanCode code = code_of_dense_layers(arena, 60, "adam");
    CHECK(count_in_code(code, "dense_gradient<") > 60);
    VEC_EACH (module, code.modules)
        VEC_EACH (source, module->sources)
            CHECK(strlen(*source) < 64 << 10);
}

TEST(a_failure_to_compile_or_link_is_one_error_with_the_log)
{
    static const struct {
        const char *second, *expected;
    } cases[] = {
        {"__device__ void missing() { misspelt(); }", "misspelt"},
        {"__device__ void other() {}", "missing"},
    };
#ifdef __SANITIZE_ADDRESS__
    __lsan_disable(); /* After a failed link, nvJitLinkDestroy does not free everything. */
#endif
    for (int i = 0; i < COUNT_OF(cases); i++) {
        JitModule module = {0};
        VEC_PUSH(arena, module.sources,
                 "__device__ void missing(); __global__ void kernel() { missing(); }");
        VEC_PUSH(arena, module.sources, cases[i].second);
        Error error;
        CHECK(!build(arena, &module, 1, 90, &error));
        CHECK_INT(error.status, STATUS_SYSTEM);
        CHECK(strstr(error.message, cases[i].expected));
    }
}

static const char tiny_source[] = "extern \"C\" __global__ void nothing() {}\n";

TEST(a_damaged_cache_entry_is_compiled_again)
{
    setenv("XDG_CACHE_HOME", test_folder(), 1);
    Bytes first = compiled(arena, tiny_source, 90);
    const char *folder = path_join(arena, test_folder(), "nntrain");
    Names names = {0};
    Error error;
    CHECK_OK(folder_list(arena, folder, &names, &error), error);
    CHECK_INT(names.count, 2); /* the entry, and after it kernels.lock */

    const char *path = path_join(arena, folder, names.items[0]);
    Bytes entry;
    CHECK_OK(file_read(arena, path, FILE_NO_LIMIT, &entry, &error), error);
    uint8_t *damaged = arena_copy(arena, entry.data, entry.size);
    damaged[first.size / 2] ^= 1;
    CHECK_OK(file_write(path, damaged, entry.size, &error), error);
    Bytes second = compiled(arena, tiny_source, 90);
    CHECK(second.size == first.size && memcmp(second.data, first.data, first.size) == 0);

    compiled(arena, tiny_source, 80);
    names = (Names){0};
    CHECK_OK(folder_list(arena, folder, &names, &error), error);
    CHECK_INT(names.count, 3);
}

TEST(a_cache_that_cannot_be_written_is_no_error)
{
    setenv("XDG_CACHE_HOME", test_file(arena, "not-a-folder", "", 0), 1);
    compiled(arena, tiny_source, 90);
}
