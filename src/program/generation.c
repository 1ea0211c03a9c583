#include "program/generation.h"

#include "model/scope.h"
#include "model/steps.h"
#include "model/targets.h"
#include "program/picking.h"
#include "program/source.h"

#include <string.h>

/* Sizes are rounded up to a power of two from here, so that a GPU's cached kernels serve most
 * prompts and lengths. */
enum { LEAST_SIZE = 256 };

/* A prefill's steps cost time, so they are rounded less. */
enum { LEAST_PREFILLED = 6, PREFILL_MULTIPLE = 32 };

typedef struct {
    const Program *program;
    GenerationRequest request;
    const Field *field;
    int64_t recent;
    bool scores_each_step; /* and not only the last */
} Builder;

static int64_t rounded(int64_t count)
{
    int64_t size = LEAST_SIZE;
    while (size < count)
        size *= 2;
    return size;
}

const Field *generation_field(const Program *program, Error *error)
{
    int x = fields_find(program->fields, "x");
    if (x >= 0 && program->fields.items[x].tokens)
        return &program->fields.items[x];
    error_fill(error, STATUS_INPUT,
               "this model does not read text, so it cannot write any; one that does is trained "
               "with data.text");
    return NULL;
}

static bool is_causal(const Builder *b)
{
    Lowering *survey = b->program->source->survey;
    return steps_is_causal(survey, scope_find(survey, b->request.output));
}

static bool find_output(Builder *b, Error *error)
{
    int y = fields_find(b->program->fields, "y");
    Names names = b->program->outputs;
    if (b->request.output)
        names = (Names){.items = &b->request.output, .count = 1};
    VEC_EACH (name, names) {
        Prediction prediction;
        if (!program_predict(b->program, *name, false, &prediction, error))
            return false;
        Shape shape = prediction.shape;
        bool reads_more = false;
        for (int i = 0; i < b->program->fields.count; i++)
            reads_more |= prediction.reads[i] && &b->program->fields.items[i] != b->field;
        b->scores_each_step = shape.rank == 2 && shape.dim[0] == b->field->dim[0];
        bool learns_next = y >= 0 && b->program->fields.items[y].is_next_token;
        bool scores_last = shape.rank == 1 && learns_next;
        if (!reads_more && (b->scores_each_step || scores_last) &&
            shape_channels(shape) >= b->field->classes.count) {
            b->request.output = *name;
            return learns_next || is_causal(b) ||
                   error_set(error, STATUS_INPUT,
                             "this model is not causal: like BERT, it scores the tokens that it "
                             "reads and not the next one, so it cannot write text");
        }
    }
    return error_set(error, STATUS_INPUT,
                     "to write text, a model must score the next token at each step, from x alone; "
                     "no output of this one has the shape [%lld, %d]",
                     (long long)b->field->dim[0], b->field->classes.count);
}

static int recent_slot(const Builder *b, Lowering *lw)
{
    const char *name = path_within(lw->graph->arena, b->request.name, "@recent");
    return lowering_slot(lw, (Slot){name, SLOT_TRANSIENT, .shape = SHAPE(b->recent)});
}

/* The size is a power of two, so this is exact. */
static Value place_in_recent(const Builder *b, Graph *g, Value places)
{
    double size = (double)b->recent;
    return ir_sub(g, places, ir_scale(g, ir_floor(g, ir_scale(g, places, 1 / size)), size));
}

static Value tokens_at(const Builder *b, Lowering *lw, Value places)
{
    Graph *g = lw->graph;
    TokenIds prompt = b->request.prompt;
    int64_t size = rounded(prompt.count);
    float *ids = ARENA_ARRAY(g->arena, float, size);
    for (int i = 0; i < prompt.count; i++)
        ids[i] = (float)prompt.items[i];
    Value given = ir_lookup(g, ir_literal(g, SHAPE(size), ids), places);
    Value picked = ir_lookup(g, ir_state(g, recent_slot(b, lw)), place_in_recent(b, g, places));
    Value is_given = ir_less(g, places, ir_literal(g, (Shape){0}, &(float){(float)prompt.count}));
    return ir_select(g, is_given, given, picked);
}

/* The logits [steps, tokens] of the model, for an x of the tokens at those places. */
static Value score(const Builder *b, Lowering *lw, Value places)
{
    Value x = tokens_at(b, lw, places);
    scope_add_field(lw, b->field->name, x);
    lowering_facts(lw, x)->classes = b->field->classes.count;
    steps_start(lw, x, 0);
    Value scores = scope_find(lw, b->request.output);
    Value logits = lowering_facts(lw, scores)->logits;
    return logits ? logits : scores;
}

static void keep_next(const Builder *b, Lowering *lw, Value logits)
{
    Graph *g = lw->graph;
    lowering_point(lw, lw->model->config->root->position, b->request.name);
    logits = ir_slice(g, ir_reshape(g, logits, SHAPE(shape_channels(ir_shape(g, logits)))), 0, 0,
                      b->field->classes.count);
    Value token = picking_draw(lw, logits, b->request.temperature, b->request.top_k);
    Value place = place_in_recent(b, g, ir_shift(g, ir_control(g, CONTROL_STEP), 1));
    int slot = recent_slot(b, lw);
    if (g->failed)
        return;
    Value recent =
        ir_select(g, ir_equal(g, ir_iota(g, b->recent), place), token, ir_state(g, slot));
    lowering_write(lw, slot, ir_batch_sum(g, recent, 0));
    lowering_commit(lw);
    graph_output(g, "recent", recent);
}

static Lowering *begin(const Builder *b)
{
    Lowering *lw = lowering_new(&b->program->source->model, MODE_INFER);
    lowering_begin_pass(lw, b->request.name);
    return lw;
}

/* A model may have something, such as a parameter for each step, that one step cannot pass through.
 * The graph then fails, or has scores of another shape, and is not used. */
static Lowering *build_stepper(const Builder *b)
{
    if (!b->scores_each_step || !is_causal(b))
        return NULL;
    Lowering *lw = begin(b);
    Graph *g = lw->graph;
    lw->stepping = (Stepping){ir_control(g, CONTROL_STEP),
                              rounded(b->request.prompt.count + b->request.tokens),
                              .window = b->field->dim[0]};
    Value logits = score(b, lw, ir_reshape(g, lw->stepping.position, SHAPE(1)));
    if (ir_shape(g, logits).rank != 2 || ir_shape(g, logits).dim[0] != 1)
        return NULL;
    keep_next(b, lw, logits);
    return g->failed ? NULL : lw;
}

/* Fills the stepper's caches from the prompt, but for its last token, in one batch. The steps past
 * those leave keys and values that the stepper overwrites before it reads them. NULL if it would
 * gain little, or if some layer carries what it cannot fill. */
static const Graph *build_prefill(const Builder *b, const Lowering *stepper)
{
    int64_t steps = b->request.prompt.count - 1;
    if (steps < LEAST_PREFILLED)
        return NULL;
    Lowering *lw = begin(b);
    Graph *g = lw->graph;
    lw->stepping = stepper->stepping;
    lw->stepping.position = 0;
    score(b, lw, ir_iota(g, min64(round_up(steps, PREFILL_MULTIPLE), lw->stepping.window)));
    lowering_commit(lw);
    int carried = stepper->graph->assignments.count - 1; /* all but the recent tokens */
    return !g->failed && carried > 0 && g->assignments.count == carried ? g : NULL;
}

/* Until the window is full, its later steps repeat the last token, which a causal model cannot
 * tell. For a model that scores only the last step, the earlier ones repeat the first. */
static Graph *build_slider(const Builder *b)
{
    Lowering *lw = begin(b);
    Graph *g = lw->graph;
    int64_t window = b->field->dim[0];
    Value position = ir_control(g, CONTROL_STEP);
    Value first = ir_shift(g, position, (double)(1 - window));
    if (!b->scores_each_step) {
        keep_next(b, lw, score(b, lw, ir_relu(g, ir_add(g, first, ir_iota(g, window)))));
        return g;
    }
    Value places = ir_add(g, ir_relu(g, first), ir_iota(g, window));
    Value logits = score(b, lw, ir_min(g, places, position));
    Value is_last = ir_reshape(g, ir_equal(g, places, position), SHAPE(window, 1));
    keep_next(b, lw, ir_sum(g, ir_select(g, is_last, logits, ir_const(g, 0)), 0, 1));
    return g;
}

bool generation_build(const Program *program, GenerationRequest request, Generation *generation,
                      Error *error)
{
    Builder b = {program, request, .field = generation_field(program, error)};
    if (!b.field || !find_output(&b, error))
        return false;
    int64_t window = b.field->dim[0];
    b.recent = rounded(window);
    Lowering *stepper = build_stepper(&b);
    bool is_bounded = !stepper || stepper->stepping.bounded;
    if (is_bounded && request.prompt.count >= window) {
        b.request.prompt.items += request.prompt.count - window;
        b.request.prompt.count = (int)window;
        stepper = NULL;
    }
    int64_t batches = b.request.prompt.count + request.tokens - 1;
    *generation = (Generation){b.field, b.request.prompt.count, request.tokens, .recent = b.recent};
    if (stepper) {
        generation->prefill = build_prefill(&b, stepper);
        generation->stepper = stepper->graph;
        generation->stepped = is_bounded ? min64(batches, window) : batches;
    }
    if (generation->stepped < batches)
        generation->slider = build_slider(&b);
    return !generation->slider || graph_check(generation->slider, error);
}
