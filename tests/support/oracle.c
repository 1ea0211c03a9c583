/* Each op is written for one row, and adds into a result that starts at zero. An op that contracts
 * the batch is simply handed the same result for every row. */
#include "support/oracle.h"

#include "support/oracle_recurrence.h"

#include <math.h>
#include <string.h>

typedef struct {
    double *at;
    Shape shape;
} Array;

typedef struct {
    const Node *node;
    Array in[MAX_INPUTS], out;
    int result; /* the one of the node's results that `out` is */
    int row;
    const StateTable *slots;
    const double *state;
    const SampleSet *set;
    const Cursor *cursor;
    Batch batch;
} Row;

static double field_element(const Row *r, int64_t i)
{
    int number = r->node->as.field.column;
    if (!r->set || number >= r->set->column_count || !r->set->columns[number].rows)
        return NAN;
    const Column *column = &r->set->columns[number];
    uint32_t own = (uint32_t)r->row;
    int64_t sample = cursor_sample(
        r->cursor, &r->batch, r->node->as.field.partner ? cursor_partner(&r->batch, own) : own);
    const void *row = column_row(column, sample);
    if (r->node->storage == STORAGE_U8)
        return ((const uint8_t *)row)[i];
    if (r->node->storage == STORAGE_U16)
        return ((const uint16_t *)row)[i];
    if (r->node->storage == STORAGE_I32)
        return ((const int32_t *)row)[i];
    return ((const float *)row)[i];
}

static double control_value(const Row *r)
{
    const double values[] = {
        [CONTROL_STEP] = (double)r->batch.step,   [CONTROL_LIVE] = r->batch.live,
        [CONTROL_LR_SCALE] = r->cursor->lr_scale, [CONTROL_CLOSES_STEP] = r->batch.closes_step,
        [CONTROL_SHARE] = r->batch.share,
    };
    return values[r->node->as.control];
}

static double source_element(const Row *r, int64_t i)
{
    const Node *node = r->node;
    switch (node->op) {
    case OP_CONST:
        return node->as.number;
    case OP_LITERAL:
        return node->as.values[i];
    case OP_STATE:
        return r->state[r->slots->slots.items[node->as.slot].offset + i];
    case OP_FIELD:
        return field_element(r, i);
    case OP_RANDOM:
        return random_uniform(r->cursor->seed, node->as.stream,
                              r->batch.draw +
                                  (node->shape.batched ? r->batch.first_row + (uint64_t)r->row : 0),
                              (uint32_t)i);
    case OP_IOTA:
        return (double)i;
    case OP_CONTROL:
        return control_value(r);
    default:
        BUG("the oracle lacks %s", op_name(node->op));
    }
}

typedef struct {
    int64_t along[MAX_RANK];
} Place;

static Place place_of(Shape shape, int64_t flat)
{
    Place place = {{0}};
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        place.along[axis] = flat % shape.dim[axis];
        flat /= shape.dim[axis];
    }
    return place;
}

/* Zero outside the array. */
static double element_at(Array array, Place place)
{
    int64_t flat = 0;
    for (int axis = 0; axis < array.shape.rank; axis++) {
        if (place.along[axis] < 0 || place.along[axis] >= array.shape.dim[axis])
            return 0;
        flat = flat * array.shape.dim[axis] + place.along[axis];
    }
    return array.at[flat];
}

/* Where element `i` of a lookup's result lies in its table; -1 for a row out of range. */
static int64_t table_element(Shape table, const double *rows, int64_t i)
{
    int64_t width = shape_count(table) / table.dim[0];
    double row = rows[i / width];
    return row >= 0 && row < (double)table.dim[0] ? (int64_t)row * width + i % width : -1;
}

static double view_element(const Row *r, int64_t i)
{
    const Node *node = r->node;
    Array x = r->in[0];
    Place to = place_of(node->shape, i);
    Place from = to;
    int axis = node->as.span.axis;
    switch (node->op) {
    case OP_RESHAPE:
    case OP_STOP_GRAD:
    case OP_COPY:
    case OP_ALL_REDUCE: /* in a world of one */
        return x.at[i];
    case OP_TRANSPOSE:
        for (int k = 0; k < x.shape.rank; k++)
            from.along[node->as.order[k]] = to.along[k];
        return element_at(x, from);
    case OP_BROADCAST:
        for (int k = 0; k < x.shape.rank; k++)
            from.along[k] %= x.shape.dim[k];
        return element_at(x, from);
    case OP_SLICE:
        from.along[axis] += node->as.span.start;
        return element_at(x, from);
    case OP_PAD:
        from.along[axis] -= node->as.span.start;
        return element_at(x, from);
    case OP_CONCAT:
        from.along[axis] -= x.shape.dim[axis];
        return from.along[axis] < 0 ? element_at(x, to) : element_at(r->in[1], from);
    case OP_LOOKUP:
        i = table_element(x.shape, r->in[1].at, i);
        return i < 0 ? 0 : x.at[i];
    default:
        BUG("the oracle lacks %s", op_name(node->op));
    }
}

static bool beats(double challenger, double holder)
{
    return challenger > holder || isnan(challenger);
}

static void reduce(const Row *r)
{
    Array x = r->in[0];
    int first = r->node->op == OP_BATCH_SUM ? 0 : r->node->as.axes.first;
    int end = first + r->node->as.axes.count;
    int64_t extent = shape_span(x.shape, first, end - first);
    int64_t inner = shape_span(x.shape, end, x.shape.rank - end);
    for (int64_t i = 0, count = shape_count(x.shape); i < count; i++) {
        double *out = &r->out.at[i / inner / extent * inner + i % inner];
        if (r->node->op != OP_LARGEST)
            *out += x.at[i];
        else if (i / inner % extent == 0 || beats(x.at[i], *out))
            *out = x.at[i];
    }
}

/* The pixel of `image` under one tap of the window that gives `pixel` of `result`; -1 in padding.
 */
static int64_t tap_pixel(const Window *w, Shape image, Shape result, int64_t pixel, int64_t tap)
{
    int64_t y = pixel / result.dim[1] * w->stride[0] + tap / w->size[1] * w->dilation[0];
    int64_t x = pixel % result.dim[1] * w->stride[1] + tap % w->size[1] * w->dilation[1];
    y -= w->padding[0];
    x -= w->padding[1];
    return y < 0 || y >= image.dim[0] || x < 0 || x >= image.dim[1] ? -1 : y * image.dim[1] + x;
}

static void pool(const Row *r)
{
    Op op = r->node->op;
    const Window *window = &r->node->as.window;
    bool backward = op == OP_MAX_POOL_GRAD || op == OP_SUM_POOL_GRAD;
    Array image = backward ? r->out : r->in[0];
    Array pooled = backward ? r->in[0] : r->out;
    int64_t channels = image.shape.dim[2];
    for (int64_t i = 0, count = shape_count(pooled.shape); i < count; i++) {
        const double *best = NULL;
        for (int tap = 0; tap < window->size[0] * window->size[1]; tap++) {
            int64_t pixel = tap_pixel(window, image.shape, pooled.shape, i / channels, tap);
            if (pixel < 0)
                continue;
            double *x = &image.at[pixel * channels + i % channels];
            if (op == OP_SUM_POOL) {
                pooled.at[i] += *x;
            } else if (backward) {
                *x += op == OP_SUM_POOL_GRAD || r->in[1].at[i] == tap ? pooled.at[i] : 0;
            } else if (!best || beats(*x, *best)) {
                best = x;
                pooled.at[i] = op == OP_MAX_POOL ? *x : tap;
            }
        }
    }
}

/* A contraction is a set of terms y += x * w, solved for one of the three arrays. */
typedef struct {
    Array x, w, y;
    Gives gives;
} Terms;

static Terms terms_of(const Row *r)
{
    Gives gives = r->node->as.contraction.gives;
    if (gives == GIVES_Y)
        return (Terms){.x = r->in[0], .w = r->in[1], .y = r->out, gives};
    if (gives == GIVES_X)
        return (Terms){.x = r->out, .w = r->in[1], .y = r->in[0], gives};
    return (Terms){.x = r->in[0], .w = r->out, .y = r->in[1], gives};
}

static void add_terms(const Terms *t, int64_t x, int64_t w, int64_t y, int64_t count)
{
    for (int64_t k = 0; k < count; k++) {
        if (t->gives == GIVES_Y)
            t->y.at[y] += t->x.at[x + k] * t->w.at[w + k];
        else if (t->gives == GIVES_X)
            t->x.at[x + k] += t->y.at[y] * t->w.at[w + k];
        else
            t->w.at[w + k] += t->x.at[x + k] * t->y.at[y];
    }
}

static void matmul(Terms t)
{
    int64_t outs = shape_channels(t.y.shape);
    int64_t ins = shape_channels(t.x.shape);
    int64_t count = shape_count(t.y.shape);
    int64_t per_matrix = count / (shape_count(t.w.shape) / (outs * ins));
    for (int64_t y = 0; y < count; y++)
        add_terms(&t, y / outs * ins, (y / per_matrix * outs + y % outs) * ins, y, ins);
}

static void conv(Terms t, const Window *window)
{
    int64_t outs = t.w.shape.dim[0];
    int64_t taps = (int64_t)window->size[0] * window->size[1];
    int64_t ins = t.w.shape.dim[3];
    for (int64_t pixel = 0; pixel < t.y.shape.dim[0] * t.y.shape.dim[1]; pixel++) {
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t under = tap_pixel(window, t.x.shape, t.y.shape, pixel, tap);
            for (int64_t out = 0; under >= 0 && out < outs; out++) {
                int64_t group = out / (outs / window->groups);
                add_terms(&t, under * t.x.shape.dim[2] + group * ins, (out * taps + tap) * ins,
                          pixel * outs + out, ins);
            }
        }
    }
}

static void product(const Row *r)
{
    Op op = r->node->op;
    if (op == OP_LOOKUP_GRAD) {
        for (int64_t i = 0, count = shape_count(r->in[1].shape); i < count; i++) {
            int64_t element = table_element(r->out.shape, r->in[0].at, i);
            if (element >= 0)
                r->out.at[element] += r->in[1].at[i];
        }
    } else if (op == OP_RECUR || op == OP_RECUR_GRAD) {
        const double *in[] = {r->in[0].at, r->in[1].at, r->in[2].at, r->in[3].at};
        oracle_recurrence(r->node, in, r->result, r->out.at);
    } else if (op == OP_CONV) {
        conv(terms_of(r), &r->node->as.contraction.window);
    } else {
        matmul(terms_of(r));
    }
}

static double scalar_element(const Row *r, int64_t i)
{
    double args[3] = {0};
    for (int k = 0; k < 3 && r->node->in[k]; k++)
        args[k] = r->in[k].at[i];
    return op_apply(r->node->op, args[0], args[1], args[2]);
}

static void each_element(const Row *r, double (*element)(const Row *, int64_t))
{
    for (int64_t i = 0, count = shape_count(r->out.shape); i < count; i++)
        r->out.at[i] = element(r, i);
}

static void evaluate_row(const Row *r)
{
    switch (op_kind(r->node->op)) {
    case OP_KIND_SOURCE:
        each_element(r, source_element);
        break;
    case OP_KIND_VIEW:
    case OP_KIND_COLLECTIVE:
        each_element(r, view_element);
        break;
    case OP_KIND_REDUCTION:
        reduce(r);
        break;
    case OP_KIND_POOL:
        pool(r);
        break;
    case OP_KIND_PRODUCT:
        product(r);
        break;
    case OP_KIND_SCALAR:
        each_element(r, scalar_element);
        break;
    }
}

static Array row_of(const Oracle *oracle, Value value, int row)
{
    Shape shape = graph_node(oracle->graph, value)->shape;
    return (Array){oracle->values[value] + (shape.batched ? row * shape_count(shape) : 0), shape};
}

/* To the nearest number with 11 binary digits. */
static Array in_tf32(Arena *arena, Array x)
{
    double *rounded = ARENA_ARRAY(arena, double, shape_count(x.shape));
    for (int64_t i = 0; i < shape_count(x.shape); i++) {
        int exponent = 0;
        double fraction = frexp(x.at[i], &exponent);
        rounded[i] = ldexp(nearbyint(ldexp(fraction, 11)), exponent - 11);
    }
    return (Array){rounded, x.shape};
}

Oracle oracle_evaluate(Arena *arena, const Graph *graph, const double *state, const SampleSet *set,
                       const Cursor *cursor, uint64_t batch, bool convolves_in_tf32)
{
    Row r = {.slots = graph->state, .state = state, .set = set, .cursor = cursor};
    r.batch = cursor_batch(cursor, batch);
    Oracle oracle = {graph, (int)r.batch.live, ARENA_ARRAY(arena, double *, graph->nodes.count)};
    oracle.values[0] = ARENA_NEW(arena, double); /* what an op has for the inputs that it lacks */
    for (Value value = 1; value < graph->nodes.count; value++) {
        const Node *node = graph_node(graph, value);
        int rows = node->shape.batched ? oracle.live : 1;
        oracle.values[value] = ARENA_ARRAY(arena, double, shape_count(node->shape) * rows);
        /* A further result is found by running its product again. */
        r.result = node->op == OP_RESULT ? node->as.result : 0;
        node = r.node = r.result ? graph_node(graph, node->in[0]) : node;
        if (graph_node(graph, node->in[0])->shape.batched)
            rows = oracle.live;
        for (r.row = 0; r.row < rows; r.row++) {
            for (int k = 0; k < MAX_INPUTS; k++)
                r.in[k] = row_of(&oracle, node->in[k], r.row);
            for (int k = 0; k < 2 && convolves_in_tf32 && node->op == OP_CONV; k++)
                r.in[k] = in_tf32(arena, r.in[k]);
            r.out = row_of(&oracle, value, r.row);
            evaluate_row(&r);
        }
    }
    return oracle;
}

void oracle_commit(const Oracle *oracle, double *state)
{
    VEC_EACH (assignment, oracle->graph->assignments) {
        const Slot *slot = &oracle->graph->state->slots.items[assignment->slot];
        memcpy(state + slot->offset, oracle->values[assignment->value],
               (size_t)shape_count(slot->shape) * sizeof(double));
    }
}
