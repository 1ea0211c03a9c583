/* A kernel's scalar code. What is the same for all lanes, or can be loaded for them at once, goes
 * before the loop over lanes. */
#include "compile/gpu/launch.h"
#include "compile/gpu/resident.h"
#include "compile/implementation.h"
#include "compile/kernel.h"
#include "emit/step.h"

#include <inttypes.h>
#include <math.h>

/* An activation over fewer elements in a row keeps the exact forms of functions. */
enum { QUICK_ELEMENTS = 256 };
enum { MOST_INLINED_FUNCTIONS = 8 }; /* see calls_functions */

typedef struct {
    StepWriter *w;
    const Kernel *kernel;
    const IndexPool *pool;
    const bool *exact; /* for each instruction, whether it may not take a quick form */
    bool calls_functions;
    int lanes;
    bool preloads; /* its large loads go to `preload`: see preloads() */
    int preloaded; /* how many have so far */
    Text ahead;    /* runs once, before the wait for the launch before */
    Text resume;   /* runs once, after that wait */
    Text preload;  /* the loads that the `preload` function makes */
    Text head;     /* runs for each group of lanes, before the loop over them */
    Text loop;     /* runs for each lane */
    Table defined; /* the names that `head` or `loop` declares */
} ElementWriter;

static bool first_mention(ElementWriter *e, char letter, int number)
{
    const int key[] = {letter, number};
    int fresh = (int)e->defined.count;
    return table_intern(&e->defined, key, sizeof key, fresh) == fresh;
}

static const char *index_text(ElementWriter *e, Index x, bool per_lane);

static const char *index_formula(ElementWriter *e, const IndexNode *node, bool per_lane)
{
    Text text = {.arena = e->w->arena};
    if (node->kind == INDEX_SUM) {
        text_printf(&text, "%" PRId64, node->constant);
        for (int i = 0; i < node->term_count; i++)
            text_printf(&text, " + %" PRId64 " * %s", node->terms[i].factor,
                        index_text(e, (Index)node->terms[i].atom, per_lane));
    } else if (node->kind == INDEX_CLAMP) {
        text_printf(&text, "min(max(%s, %" PRId64 "), %" PRId64 ")",
                    index_text(e, node->operand, per_lane), node->low, node->high);
    } else {
        text_printf(&text, "%s %c %" PRId64 "U", index_text(e, node->operand, per_lane),
                    node->kind == INDEX_DIV ? '/' : '%', node->constant);
    }
    return text_string(&text);
}

/* An int expression for the index in lane `l`, or else in the first lane. */
static const char *index_text(ElementWriter *e, Index x, bool per_lane)
{
    Arena *arena = e->w->arena;
    const IndexNode *node = index_node(e->pool, x);
    if (per_lane) {
        IndexRun run = index_run(e->pool, x, e->kernel->count);
        if (run.length % e->lanes == 0)
            return run.step ? arena_format(arena, "(%s + l)", index_text(e, x, false))
                            : index_text(e, x, false);
    }
    if (node->kind == INDEX_ELEMENT)
        return "i";
    if (node->kind == INDEX_SUM && node->term_count == 0)
        return arena_format(arena, "%" PRId64, node->constant);
    char letter = per_lane ? 'x' : 'a';
    if (first_mention(e, letter, x)) {
        const char *formula = index_formula(e, node, per_lane);
        text_printf(per_lane ? &e->loop : &e->head, "%sint %c%d = %s;\n",
                    per_lane ? "                " : "            ", letter, x, formula);
    }
    return arena_format(arena, "%c%d", letter, x);
}

/* Whether the lanes' indices are consecutive, from a multiple of their number. */
static bool is_packed(const ElementWriter *e, Index x)
{
    IndexRun run = index_run(e->pool, x, e->kernel->count);
    return e->lanes > 1 && run.step && run.length % e->lanes == 0 && run.align % e->lanes == 0;
}

/* A resident block or a reduction computes all of its rows, with no branch to hold up its loads.
 * The results of those past the live ones are then replaced by zeros. */
static bool masks_rows(const StepWriter *w)
{
    const Step *step = w->step;
    return (step->region || kernel_reduces(&step->kernel) || defers_stores(step)) &&
           step_rows(w->plan, step) > 1 && !visits_live_rows_only(step);
}

static const char *address(ElementWriter *e, int buffer, const char *index)
{
    const Buffer *source = &e->w->plan->buffers.items[buffer];
    if (source->space != SPACE_FIELD)
        return emit_address(e->w, buffer, index);
    const char *row = masks_rows(e->w) ? "c.live_row(row)" : "row";
    if (source->partner)
        row = arena_format(e->w->arena, "partner_of(c, %s)", row);
    if (first_mention(e, 'f', buffer))
        text_printf(&e->head,
                    "            auto *f%d = sample_of<%s, %" PRId64 ", %d>(c, %s, %" PRId64
                    ", %s);\n",
                    buffer, storage_type(source->storage), shape_count(source->shape),
                    e->w->plan->batch_size,
                    emit_memory_pointer(e->w, "uint32_t", e->w->map->samples), source->offset, row);
    return arena_format(e->w->arena, "f%d + %s", buffer, index);
}

/* Declares all the lanes of an instruction before the loop. */
static const char *hoisted(ElementWriter *e, const Instr *instr, const char *lanes)
{
    int at = (int)(instr - e->kernel->instrs.items);
    text_printf(&e->head, "            auto p%d = %s;\n", at, lanes);
    return arena_format(e->w->arena, "p%d[l]", at);
}

static const char *load_text(ElementWriter *e, const Instr *instr)
{
    Arena *arena = e->w->arena;
    const Buffer *buffer = &e->w->plan->buffers.items[instr->buffer];
    if (buffer->space == SPACE_REGISTER)
        return arena_format(arena, "io[%" PRId64 "][l]", buffer->offset);
    if (e->preloads && buffer->space == (e->kernel->batched ? SPACE_SCRATCH : SPACE_STATE) &&
        instr_loads_in_place(e->w->plan, e->kernel, instr)) {
        text_printf(&e->preload, "load<%d>(%s), ", e->lanes, address(e, instr->buffer, "i"));
        return arena_format(arena, "preloaded.at[%d][l]", e->preloaded++);
    }
    bool rows_align = !buffer->shape.batched || shape_count(buffer->shape) % e->lanes == 0;
    if (instr->kind == INSTR_LOAD && rows_align && is_packed(e, instr->index)) {
        const char *first = address(e, instr->buffer, index_text(e, instr->index, false));
        return hoisted(e, instr, arena_format(arena, "load<%d>(%s)", e->lanes, first));
    }
    const char *index = index_text(e, instr->index, true);
    if (instr->kind == INSTR_LOOKUP)
        index = arena_format(arena, "(%s + %d * (int)v%d)", index, instr->stride, instr->arg[0]);
    return arena_format(arena, "load<1>(%s)[0]", address(e, instr->buffer, index));
}

static const char *random_text(ElementWriter *e, const Instr *instr)
{
    Arena *arena = e->w->arena;
    const char *stream = emit_stream(e->w, instr->stream);
    const char *row = instr->per_row ? "c.frame().batch.first_row + c.row + row" : "0";
    if (e->lanes % 4 == 0 && is_packed(e, instr->index))
        return hoisted(e, instr,
                       arena_format(arena, "random_lanes<%d>(c, %s, %s, %s)", e->lanes, stream, row,
                                    index_text(e, instr->index, false)));
    return arena_format(arena, "random_at(c, %s, %s, %s)", stream, row,
                        index_text(e, instr->index, true));
}

static const char *number_text(Arena *arena, float number)
{
    if (isnan(number))
        return "__uint_as_float(0x7fc00000)";
    if (isinf(number))
        return number > 0 ? "__uint_as_float(0x7f800000)" : "__uint_as_float(0xff800000)";
    return arena_format(arena, "%#.9gF", number);
}

/* Whether the kernel may use the quick forms of functions, which are a few units of the last place
 * off. An optimizer's update may, because its many zero gradients would each take the slow path of
 * an exact division or root. So may an activation between products that round far more, which would
 * otherwise be bound by its arithmetic. */
static bool may_be_quick(const StepWriter *w)
{
    const Kernel *kernel = &w->step->kernel;
    if (step_has_effect(w->step))
        return kernel->count > 1;
    return kernel->batched && kernel->count >= QUICK_ELEMENTS &&
           w->plan->target.precision != PRECISION_FP32;
}

/* Whatever leads to a floor or to a test for equality stays exact, since its last bit can decide
 * the result. */
static const bool *find_exact(const StepWriter *w)
{
    const Kernel *kernel = &w->step->kernel;
    bool *exact = ARENA_ARRAY(w->arena, bool, kernel->instrs.count);
    bool quick = may_be_quick(w);
    for (int at = kernel->instrs.count - 1; at >= 0; at--) {
        const Instr *instr = &kernel->instrs.items[at];
        exact[at] |= !quick || instr->op == OP_FLOOR || instr->op == OP_EQUAL;
        for (int i = 0; i < instr_arity(instr); i++)
            exact[instr->arg[i]] |= exact[at];
    }
    return exact;
}

static bool has_quick_form(const StepWriter *w, Op op)
{
    if (op == OP_EXP || op == OP_TANH || op == OP_ERF)
        return w->plan->target.precision == PRECISION_BF16 && !step_has_effect(w->step);
    return op == OP_DIV || op == OP_SQRT || op == OP_SIGMOID;
}

static bool is_long_function(Op op)
{
    return op == OP_LOG || op == OP_SIGMOID || op == OP_EXP || op == OP_TANH || op == OP_ERF;
}

/* Whether the kernel calls its long functions, and does not inline them. A resident block runs a
 * chain of them on one number only once, as it does for a flow's determinant, and their copies
 * would be slow to compile and to fetch. */
static bool calls_functions(const Step *step)
{
    int count = 0;
    VEC_EACH (instr, step->kernel.instrs)
        count += instr->kind == INSTR_SCALAR && is_long_function(instr->op);
    return step->region && step->kernel.count == 1 && count > MOST_INLINED_FUNCTIONS;
}

static const char *scalar_text(const ElementWriter *e, const Instr *instr)
{
    Text text = {.arena = e->w->arena};
    bool quick = has_quick_form(e->w, instr->op) && !e->exact[instr - e->kernel->instrs.items];
    bool called = e->calls_functions && is_long_function(instr->op);
    text_printf(&text, "%s_%s(", quick ? "quick" : called ? "called" : "op", op_name(instr->op));
    for (int i = 0; i < op_arity(instr->op); i++)
        text_printf(&text, "%sv%d", i ? ", " : "", instr->arg[i]);
    text_puts(&text, ")");
    return text_string(&text);
}

static const char *instr_text(ElementWriter *e, const Instr *instr)
{
    static const char *const controls[] = {
        [CONTROL_STEP] = "c.frame().batch.step",
        [CONTROL_LIVE] = "c.live",
        [CONTROL_LR_SCALE] = "c.run()->progress.cursor.lr_scale",
        [CONTROL_CLOSES_STEP] = "c.frame().batch.closes_step",
        [CONTROL_SHARE] = "c.frame().batch.share",
    };
    switch (instr->kind) {
    case INSTR_CONST:
        return number_text(e->w->arena, instr->number);
    case INSTR_INDEX:
        return index_text(e, instr->index, true);
    case INSTR_RANDOM:
        return random_text(e, instr);
    case INSTR_CONTROL:
        return controls[instr->control];
    case INSTR_SCALAR:
        return scalar_text(e, instr);
    case INSTR_NARROW:
        return arena_format(e->w->arena, "narrow(v%d)", instr->arg[0]);
    default:
        return load_text(e, instr);
    }
}

/* When an epilogue that preloads computes a value. The next launch waits for the end of the
 * product, so what is the same for all elements, such as a step size, is computed before it. */
typedef enum { BEFORE_WAIT, AFTER_WAIT, FOR_EACH_ELEMENT } Moment;

static Moment moment_of(const ElementWriter *e, const Instr *instr, const Moment *moments)
{
    if (!e->preloads)
        return FOR_EACH_ELEMENT;
    if (instr->kind == INSTR_LOAD) {
        const Buffer *buffer = &e->w->plan->buffers.items[instr->buffer];
        const IndexNode *index = index_node(e->pool, instr->index);
        if (index->kind != INDEX_SUM || index->term_count > 0 || buffer->shape.batched)
            return FOR_EACH_ELEMENT;
        return buffer->space == SPACE_LITERAL   ? BEFORE_WAIT
               : buffer->space == SPACE_SCRATCH ? AFTER_WAIT
                                                : FOR_EACH_ELEMENT;
    }
    bool early =
        instr->kind == INSTR_CONST || instr->kind == INSTR_CONTROL || instr->kind == INSTR_SCALAR;
    for (int i = 0; i < instr_arity(instr); i++)
        early &= moments[instr->arg[i]] == BEFORE_WAIT;
    return early ? BEFORE_WAIT : FOR_EACH_ELEMENT;
}

static void emit_instrs(ElementWriter *e)
{
    Moment *moments = ARENA_ARRAY(e->w->arena, Moment, e->kernel->instrs.count);
    for (int at = 0; at < e->kernel->instrs.count; at++) {
        const Instr *instr = &e->kernel->instrs.items[at];
        const char *value = instr_text(e, instr);
        moments[at] = moment_of(e, instr, moments);
        if (moments[at] == FOR_EACH_ELEMENT) {
            text_printf(&e->loop, "                float v%d = %s;\n", at, value);
        } else if (moments[at] == AFTER_WAIT) {
            text_printf(&e->ahead, "    float v%d;\n", at);
            text_printf(&e->resume, "v%d = %s; ", at, value);
        } else {
            text_printf(&e->ahead, "    float v%d = %s(%s);\n", at,
                        instr->kind == INSTR_CONST ? "" : "right_here", value);
        }
    }
}

static void emit_assignment(StepWriter *w, Text *text, int buffer, const char *values)
{
    const Buffer *state = &w->plan->buffers.items[buffer];
    text_printf(text, "        if (admit(c, halted, %s)) {\n    ", values);
    emit_store(w, text, buffer, values);
    if (w->map->shadowed[state->slot])
        text_printf(text, "            store(%s + i, %s);\n",
                    emit_memory_pointer(w, "bf16", w->map->shadow + state->offset / 2), values);
    text_puts(text, "        }\n");
}

static void emit_results(StepWriter *w, Text *text)
{
    const Kernel *kernel = &w->step->kernel;
    int terms = kernel_count_results(kernel, true); /* in `io`, these come before the rest */
    for (int r = 0; r < kernel->results.count; r++) {
        const Result *result = &kernel->results.items[r];
        const char *values = arena_format(w->arena, "r%d", r);
        if (hands_back(w->step, result)) {
            text_printf(text, "        io[%d] = %s;\n",
                        kernel_result_number(kernel, result) + (result_reduces(result) ? 0 : terms),
                        values);
        } else if (result->kind == RESULT_ASSIGN) {
            emit_assignment(w, text, result->buffer, values);
        } else if (result->kind == RESULT_METER) {
            /* A training graph's first meter is its loss, which must be finite too. */
            if (w->plan->graph->assignments.count &&
                w->plan->buffers.items[result->buffer].offset == 0)
                text_printf(text, "        if (admit(c, halted, %s))\n    ", values);
            text_printf(text, "        *%s += %s[0];\n", emit_pointer(w, result->buffer), values);
        } else {
            emit_store(w, text, result->buffer, values);
        }
    }
    if (step_sums_columns(w->step))
        text_puts(text, "        io[0] = r0;\n");
}

void emit_element(StepWriter *w)
{
    int lanes = w->step->mapping.lanes;
    const Kernel *kernel = &w->step->kernel;
    const Text empty = {.arena = w->arena};
    ElementWriter e = {.w = w,
                       .kernel = kernel,
                       .pool = &w->plan->indices,
                       .exact = find_exact(w),
                       .calls_functions = calls_functions(w->step),
                       .lanes = lanes,
                       .preloads = preloads(w->step),
                       .ahead = empty,
                       .resume = empty,
                       .preload = empty,
                       .head = empty,
                       .loop = empty,
                       .defined.arena = w->arena};
    emit_instrs(&e);
    Text *body = &w->body;
    if (e.preloads)
        text_printf(body,
                    "%s    auto preload = [&](%sint i) { return Preloaded<%d, %d>{{%s}}; };\n"
                    "    auto wait = [&] { wait_for_predecessor(); %s};\n",
                    text_string(&e.ahead), kernel->batched ? "int row, " : "", e.preloaded, lanes,
                    text_string(&e.preload), text_string(&e.resume));
    text_printf(body, "    auto element = [&](int row, int j, Lanes<%d> *io%s) {\n", lanes,
                e.preloads ? ", auto preloaded" : "");
    emit_place_in_row(body, w->step, w->step->mapping.partition);
    for (int r = 0; r < kernel->results.count; r++) {
        text_printf(body, "        Lanes<%d> r%d = {};\n", lanes, r);
        text_printf(&e.loop, "                r%d[l] = %sv%d;\n", r,
                    masks_rows(w) ? "!c.is_live(row) ? 0 : " : "", kernel->results.items[r].instr);
    }
    /* Rows past the live ones store zeros. */
    text_printf(body,
                "        %s{\n%s#pragma unroll\n            for (int l = 0; l < %d; l++) {\n%s"
                "            }\n        }\n",
                kernel->batched && !w->step->region && !masks_rows(w) &&
                        !visits_live_rows_only(w->step)
                    ? "if (row < c.live) "
                    : "",
                text_string(&e.head), lanes, text_string(&e.loop));
    emit_results(w, body);
    text_puts(body, "    };\n");
}
