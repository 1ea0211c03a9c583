/* How a GPU's plan sends gradients to the other ranks. None of this needs a GPU. */
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "compile/kernel.h"
#include "support/programs.h"

static Field fields[] = {REAL_FIELD("x", 8, 8, 3), LABEL_FIELD("y", 5)};

#define WIDE "{type: dense, units: 1024, activation: relu}, "
#define DEEP                                                                                       \
    "model: [flatten, " WIDE WIDE WIDE WIDE "{type: dense, units: 5}]\nloss: cross_entropy\n"

static const struct {
    const char *why, *yaml;
    int buckets, waits;
} cases[] = {
    {"a small model is one collective, its statistics included",
     "model: [{type: conv, filters: 8, kernel: 3}, batch_norm, flatten, {type: dense, units: 5}]\n"
     "loss: cross_entropy\n",
     1, 1},
    {"each large layer goes as soon as it is ready", DEEP, 4, 1},
    {"clipping does not make the backward pass wait",
     DEEP "optimizer: {type: sgd, lr: 1, clip_norm: 1}\n", 4, 1},
    {"a phase waits for the one before",
     "model: [flatten, {type: dense, units: 5}]\n"
     "phases: [{name: twice, update: model, loss: cross_entropy, repeat: 2}]\n",
     2, 2},
};

static bool overlap(const Plan *plan, int first, int second)
{
    const Buffer *a = &plan->buffers.items[first];
    const Buffer *b = &plan->buffers.items[second];
    return a->space == b->space && a->offset < b->offset + buffer_bytes(plan, b) &&
           b->offset < a->offset + buffer_bytes(plan, a);
}

/* While a sum may be under way, no other step writes its input or touches its result. */
static void check_undisturbed(Arena *arena, const Plan *plan, const Bucket *bucket, const Step *sum)
{
    CHECK(plan->buffers.items[sum->product.in[0]].storage == STORAGE_F32);
    VEC_EACH (step, plan->steps) {
        if (step == sum || step->wave < bucket->wave || step->wave >= bucket->needed)
            continue;
        Accesses writes = step_writes(step, arena);
        Accesses reads = step_reads(plan, step, arena);
        VEC_EACH (write, writes)
            CHECK(!overlap(plan, write->buffer, sum->product.in[0]) &&
                  !overlap(plan, write->buffer, sum->product.out));
        VEC_EACH (read, reads)
            CHECK(!overlap(plan, read->buffer, sum->product.out));
    }
}

static Plan plan_for(Arena *arena, const Program *program, Engine engine)
{
    Plan plan;
    Error error;
    CHECK_OK(plan_compile(arena, program->train, target_typical_gpu(PRECISION_BF16, engine), 32,
                          &plan, &error),
             error);
    return plan;
}

static const char *whole_config(Arena *arena, const char *yaml)
{
    return arena_format(arena, "%strain: {epochs: 1, batch_size: 64}\n", yaml);
}

TEST(buckets_run_beside_the_backward_pass)
{
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Program program = test_program_for_ranks(arena, whole_config(arena, cases[i].yaml),
                                                 FIELDS_OF(fields), 100);
        for (Engine engine = ENGINE_AUTO; engine <= ENGINE_LIBRARY; engine++) {
            test_context("%s, engine %s", cases[i].why, engine_name(engine));
            Plan plan = plan_for(arena, &program, engine);
            int waits = 0;
            VEC_EACH (bucket, plan.buckets) {
                waits += bucket == plan.buckets.items || bucket->needed != bucket[-1].needed;
                VEC_EACH (index, bucket->steps)
                    check_undisturbed(arena, &plan, bucket, &plan.steps.items[*index]);
            }
            CHECK_INT(plan.buckets.count, cases[i].buckets);
            CHECK_INT(waits, cases[i].waits);
        }
    }
}

TEST(one_process_has_no_all_reduce)
{
    Program program =
        test_program(arena, whole_config(arena, cases[0].yaml), FIELDS_OF(fields), 100);
    VEC_EACH (node, program.train->nodes)
        CHECK(node->op != OP_ALL_REDUCE);
}
