#include "model/lowering.h"

#include "base/memory.h"
#include "base/text.h"

#include <float.h>
#include <math.h>
#include <string.h>

Lowering *lowering_new(Model *model, Mode mode)
{
    Arena *arena = model->config->arena;
    Lowering *lw = ARENA_NEW(arena, Lowering);
    lw->graph = graph_new(arena, model->state);
    lw->model = model;
    lw->mode = mode;
    lw->field_names = (Table){.arena = arena};
    lowering_point(lw, model->config->root->position, NULL);
    lowering_begin_pass(lw, "");
    return lw;
}

void lowering_begin_pass(Lowering *lw, const char *name)
{
    Arena *arena = lw->graph->arena;
    memset(&lw->pass, 0, sizeof lw->pass);
    lw->pass.stream = hash_bytes(0, name, strlen(name));
    lw->pass.outputs = ARENA_ARRAY(arena, Value, lw->model->outputs.count);
    lw->frame = ARENA_NEW(arena, Frame);
    *lw->frame = (Frame){.stream = lw->pass.stream, .local_names = {.arena = arena}};
    lw->site = (Site){.path = "", .row = -1};
}

void lowering_point(Lowering *lw, Position position, const char *label)
{
    lw->graph->position = position;
    lw->graph->label = label;
}

bool lowering_descend(Lowering *lw)
{
    if (lw->nesting == LOWERING_MAX_NESTING)
        graph_fail(lw->graph, "layers and expressions nest more than %d deep",
                   LOWERING_MAX_NESTING);
    lw->nesting += !lw->graph->failed;
    return !lw->graph->failed;
}

Value lowering_fail(Lowering *lw, const Error *error)
{
    if (!lw->graph->failed) {
        lw->graph->failed = true;
        lw->graph->error = *error;
    }
    return 0;
}

void lowering_object(Lowering *lw, const char *format, ...)
{
    if (lw->model->objection || lw->graph->failed)
        return;
    Error *objection = ARENA_NEW(lw->graph->arena, Error);
    va_list args;
    va_start(args, format);
    error_vfill_at(objection, lw->graph->position, format, args);
    va_end(args);
    lw->model->objection = objection;
}

const char *lowering_shape_text(const Lowering *lw, Value x)
{
    return shape_text(lw->graph->arena, ir_shape(lw->graph, x));
}

const char *path_within(Arena *arena, const char *path, const char *name)
{
    return *path ? arena_format(arena, "%s.%s", path, name) : name;
}

/* The graphs and plans of a training step take about this much for each layer and each tensor. Most
 * of that comes long after the layers are lowered, so now is the time to refuse. */
static void check_memory(Lowering *lw)
{
    enum { LAYER_BYTES = 24 << 10, TENSOR_BYTES = 104 << 10, CHECKED_EVERY = 1024 };
    const Model *model = lw->model;
    if (model->rows.count % CHECKED_EVERY != 0)
        return;
    double needed =
        (double)model->rows.count * LAYER_BYTES + (double)model->state->slots.count * TENSOR_BYTES;
    double available = (double)memory_available();
    if (needed > available)
        graph_fail(lw->graph,
                   "compiling the first %d layers alone needs %s of memory, and %s is available; "
                   "that comes before the limit of %d layers",
                   model->rows.count, text_byte_size(lw->graph->arena, needed),
                   text_byte_size(lw->graph->arena, available), MODEL_MAX_LAYERS);
}

void lowering_enter_layer(Lowering *lw, const char *path, const char *type)
{
    Graph *g = lw->graph;
    Model *model = lw->model;
    g->label = path;
    if (++lw->pass.layers > MODEL_MAX_LAYERS)
        graph_fail(g, "the model has more than %d layers, counting repeats and calls",
                   MODEL_MAX_LAYERS);

    int depth = lw->site.depth;
    int row = table_intern(&model->row_names, path, strlen(path), model->rows.count);
    if (row == model->rows.count) {
        VEC_PUSH(
            g->arena, model->rows,
            (LayerRow){
                .name = path, .type = type, .depth = depth, .frozen = model_frozen(model, path)});
        check_memory(lw);
    }
    lw->site = (Site){.path = path, .row = row, .depth = depth + 1};
}

/* Shapes in the table are batched once they are known. */
void lowering_note_shapes(Lowering *lw, Value input, Value result)
{
    LayerRow *row = &lw->model->rows.items[lw->site.row];
    if (!row->shape.batched) {
        row->input = shape_batched(ir_shape(lw->graph, input));
        row->shape = shape_batched(ir_shape(lw->graph, result));
    }
}

int lowering_slot(Lowering *lw, Slot slot)
{
    Graph *g = lw->graph;
    StateTable *state = lw->model->state;
    if (shape_count(slot.shape) > MAX_ELEMENTS)
        graph_fail(g, "%s would have the shape %s, and the limit is 2^30 elements a tensor",
                   slot.name, shape_text(g->arena, slot_file_shape(&slot)));
    if (g->failed)
        return -1;
    int index = state_find(state, slot.name);
    if (index < 0)
        return state_add(state, slot);
    const Slot *known = &state->slots.items[index];
    if (shape_equal(known->shape, slot.shape))
        return index;
    graph_fail(g,
               "this call needs %s to be %s, but an earlier one made it %s; calls of a network "
               "share its weights, so give them inputs of one shape",
               slot.name, shape_text(g->arena, slot_file_shape(&slot)),
               shape_text(g->arena, slot_file_shape(known)));
    return -1;
}

int lowering_layer_slot(Lowering *lw, Slot slot)
{
    Model *model = lw->model;
    int known = model->state->slots.count;
    slot.name = path_within(lw->graph->arena, lw->site.path, slot.name);
    int index = lowering_slot(lw, slot);
    if (index == known && slot.role == SLOT_PARAMETER) {
        LayerRow *row = &model->rows.items[lw->site.row];
        row->frozen = model_frozen(model, slot.name) && (row->frozen || row->parameters == 0);
        row->parameters += shape_count(slot.shape);
    }
    return index;
}

bool lowering_wrote(const Lowering *lw, int slot)
{
    return slot < lw->state.count && lw->state.items[slot];
}

Value lowering_read(Lowering *lw, int slot)
{
    if (slot < 0)
        return 0;
    return lowering_wrote(lw, slot) ? lw->state.items[slot] : ir_state(lw->graph, slot);
}

void lowering_write(Lowering *lw, int slot, Value value)
{
    if (slot < 0)
        return;
    while (lw->state.count <= slot)
        VEC_PUSH(lw->graph->arena, lw->state, 0);
    lw->state.items[slot] = ir_stop_grad(lw->graph, value);
}

void lowering_commit(Lowering *lw)
{
    for (int slot = 0; slot < lw->state.count; slot++)
        if (lw->state.items[slot])
            graph_assign(lw->graph, slot, lw->state.items[slot]);
}

Value lowering_parameter(Lowering *lw, const char *name, Shape shape, Init init)
{
    Slot slot = {.name = name, .shape = shape, .init = init};
    return lowering_read(lw, lowering_layer_slot(lw, slot));
}

bool lowering_trains(const Lowering *lw, const char *tensor)
{
    const char *path = lw->site.path;
    return lw->mode != MODE_INFER &&
           !model_frozen(lw->model, tensor ? path_within(lw->graph->arena, path, tensor) : path);
}

Value lowering_constant(Lowering *lw, const Expr *expr)
{
    Graph *g = lw->graph;
    Constant constant;
    Error error;
    if (!config_constant(lw->model->config, expr, &constant, &error))
        return lowering_fail(lw, &error);
    Shape shape =
        constant.rank == 2 ? SHAPE(constant.rows, constant.columns) : SHAPE(constant.columns);
    float *values = ARENA_ARRAY(g->arena, float, shape_count(shape));
    for (int64_t i = 0; i < shape_count(shape); i++) {
        if (fabs(constant.values[i]) > FLT_MAX)
            return graph_fail(g, "%g is too large for a 32-bit float", constant.values[i]);
        values[i] = (float)constant.values[i];
    }
    return constant.rank == 0 ? ir_const(g, constant.values[0]) : ir_literal(g, shape, values);
}

Facts *lowering_facts(Lowering *lw, Value value)
{
    while (lw->facts.count <= value)
        VEC_PUSH(lw->graph->arena, lw->facts, (Facts){0});
    return &lw->facts.items[value];
}

Facts *lowering_lasting_facts(Lowering *lw, Value value)
{
    const Node *node = graph_node(lw->graph, value);
    return lowering_facts(lw, node->op == OP_RESHAPE ? node->in[0] : value);
}

uint64_t lowering_stream(Lowering *lw, const char *purpose)
{
    const char *text =
        arena_format(lw->graph->arena, "%s %s %d", lw->site.path, purpose, lw->site.streams++);
    return hash_bytes(lw->frame->stream, text, strlen(text));
}

Value lowering_uniform(Lowering *lw, Shape shape, const char *purpose)
{
    return ir_uniform(lw->graph, shape_batched(shape), (uint32_t)lowering_stream(lw, purpose));
}

Value lowering_normal(Lowering *lw, Shape shape, const char *purpose)
{
    return ir_normal(lw->graph, shape_batched(shape), (uint32_t)lowering_stream(lw, purpose));
}

void lowering_add_logdet(Lowering *lw, Value terms)
{
    Graph *g = lw->graph;
    lw->frame->logdet = ir_add(g, lw->frame->logdet, ir_sum_per_sample(g, terms));
}
