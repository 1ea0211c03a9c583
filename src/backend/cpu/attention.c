/* Attention and its gradient (ir/attention.h). A thread takes one key head of one sample, and goes
 * through its steps a strip at a time. Only that strip's weights ever exist, and the gradient finds
 * them again from the log totals. Under a causal mask, a strip stops at its last step's key. */
#include "backend/cpu/attention.h"

#include "base/numbers.h"

#include <math.h>
#include <string.h>

enum { STRIP = 24 };

/* Samples with more work than this are shared out by key head as well. */
static const double CYCLES_TO_SHARE = 2e6;

typedef struct {
    Attention a;
    int64_t steps, keys;
    int64_t query_width, pair_width, y_width;
    int64_t pitch; /* between the rows of a strip, and of transposed keys */
    /* The multiples of 1 and of each of those four, as Multiply takes its offsets. */
    const int64_t *by_one, *by_query, *by_pair, *by_y, *by_pitch;
} Sizes;

/* What a thread has in hand. The pointers are to one head, and some to one strip of it. */
typedef struct {
    const Sizes *s;
    const Task *task;
    const Frame *frame;
    int row, head;
    int64_t length;
    const float *k, *v;
    float *keys_across, *values_across; /* [D, pitch] */
    float *weights, *slopes;            /* [STRIP, pitch] */
    float *noise;                       /* [pitch] */
    int64_t first, count;               /* the strip's steps */
    int64_t seen;                       /* the keys that any of them sees */
} Work;

static float *sample_in(const Work *w, int cell)
{
    return frame_cell(w->frame, cell) + w->row * w->frame->cells[cell].floats;
}

static const float *operand(const Work *w, int number)
{
    return sample_in(w, w->task->reads.items[number]);
}

/* Where the strip begins in a tensor [steps, width] whose first columns are the heads. */
static int64_t strip_offset(const Work *w, int64_t width)
{
    return w->first * width + (int64_t)w->head * w->s->a.head_size;
}

/* And in one that is [H, steps]. */
static int64_t total_offset(const Work *w)
{
    return w->head * w->s->steps + w->first;
}

static int visible_keys(const Work *w, int64_t step)
{
    return (int)(w->s->a.causal ? min64(w->length, w->first + step + 1) : w->length);
}

static void multiply(const Work *w, Multiply product, int64_t columns)
{
    const Simd *simd = w->frame->simd;
    for (; columns > 0; columns -= simd->panel) {
        product.columns = (int)min64(columns, simd->panel);
        multiply_in_blocks(simd->multiply, product);
        product.b += product.columns;
        product.c += product.columns;
    }
}

/* strip [count, seen] = x [count, D] times across [D, seen] */
static void dot_products(const Work *w, const float *x, const int64_t *by_x, const float *across,
                         float *strip)
{
    const Sizes *s = w->s;
    Multiply product = {.a = x,
                        .a_rows = by_x,
                        .a_terms = s->by_one,
                        .b = across,
                        .b_stride = s->pitch,
                        .c_rows = s->by_pitch,
                        .rows = w->count,
                        .terms = s->a.head_size};
    product.c = strip;
    multiply(w, product, round_up(w->seen, SIMD_BLOCK));
}

/* out [count, D] = strip [count, seen] times pairs [seen, D] */
static void mix(const Work *w, const float *strip, const float *pairs, float *out,
                const int64_t *by_out)
{
    const Sizes *s = w->s;
    Multiply product = {.a = strip,
                        .a_rows = s->by_pitch,
                        .a_terms = s->by_one,
                        .b = pairs,
                        .b_stride = s->pair_width,
                        .c_rows = by_out,
                        .rows = w->count,
                        .terms = w->seen};
    product.c = out;
    multiply(w, product, s->a.head_size);
}

/* dpairs [seen, D] += the transpose of strip [count, seen] times x [count, D] */
static void spread(const Work *w, const float *strip, const float *x, int64_t x_width,
                   float *dpairs)
{
    const Sizes *s = w->s;
    Multiply product = {.a = strip,
                        .a_rows = s->by_one,
                        .a_terms = s->by_pitch,
                        .b = x,
                        .b_stride = x_width,
                        .c_rows = s->by_pair,
                        .rows = w->seen,
                        .terms = w->count,
                        .accumulate = true};
    product.c = dpairs;
    multiply(w, product, s->a.head_size);
}

/* Turns a step's dot products into exp(score - shift), with zeros for hidden keys, and sums them.
 */
static float exponentiate(const Work *w, int64_t step, float shift)
{
    float *row = w->weights + step * w->s->pitch;
    int visible = visible_keys(w, step);
    int64_t written = round_up(visible, SIMD_BLOCK);
    memset(row + written, 0, (size_t)(round_up(w->seen, SIMD_BLOCK) - written) * sizeof(float));
    return w->frame->simd->exponentiate(row, visible, w->s->a.scale, shift);
}

/* Fills `noise` with what dropout multiplies each of a step's weights by. */
static void draw_dropout(const Work *w, int64_t step)
{
    const Frame *frame = w->frame;
    const Attention *a = &w->s->a;
    uint64_t draw = frame->batch.draw + frame->batch.first_row + (uint64_t)(frame->row + w->row);
    int64_t block = (total_offset(w) + step) * ceil_div(w->s->keys, ATTENTION_DRAWS);
    int visible = visible_keys(w, step);
    frame->simd->random(w->noise, frame->cursor->seed, a->stream, draw, (uint32_t)block, visible);
    float gain = 1 / (1 - a->dropout);
    for (int key = 0; key < visible; key++)
        w->noise[key] = (float)(w->noise[key] >= a->dropout) * gain;
}

static void apply_dropout(const Work *w, int64_t step, float *strip)
{
    float *row = strip + step * w->s->pitch;
    for (int key = 0, visible = visible_keys(w, step); key < visible; key++)
        row[key] *= w->noise[key];
}

static void attend(const Work *w)
{
    const Sizes *s = w->s;
    const float *q = operand(w, ATTENTION_QUERIES) + strip_offset(w, s->query_width);
    float *y = sample_in(w, w->task->writes.items[0]) + strip_offset(w, s->y_width);
    float totals[STRIP];
    dot_products(w, q, s->by_query, w->keys_across, w->weights);
    for (int64_t step = 0; step < w->count; step++) {
        float largest = -INFINITY;
        w->frame->simd->largest(&largest, w->weights + step * s->pitch, visible_keys(w, step), 1,
                                1);
        largest *= s->a.scale;
        totals[step] = exponentiate(w, step, largest);
        if (w->task->writes.count > 1)
            sample_in(w, w->task->writes.items[1])[total_offset(w) + step] =
                largest + logf(totals[step]);
        if (s->a.dropout > 0) {
            draw_dropout(w, step);
            apply_dropout(w, step, w->weights);
        }
    }
    mix(w, w->weights, w->v, y, s->by_y);
    for (int64_t step = 0; step < w->count; step++, y += s->y_width) {
        float share = 1 / totals[step];
        for (int i = 0; i < s->a.head_size; i++)
            y[i] *= share;
    }
}

/* The gradient by the head's keys, which its values follow as they do in `pairs`. NULL if nothing
 * wants it. */
static float *key_gradient(const Work *w)
{
    if (!w->s->a.key_start && w->task->writes.count == 1)
        return NULL;
    return sample_in(w, w->task->writes.items[!w->s->a.key_start]) +
           (w->k - operand(w, ATTENTION_PAIRS));
}

static void attend_backwards(const Work *w)
{
    const Sizes *s = w->s;
    const float *q = operand(w, ATTENTION_QUERIES) + strip_offset(w, s->query_width);
    const float *dy = operand(w, ATTENTION_DY) + strip_offset(w, s->y_width);
    const float *log_totals = operand(w, ATTENTION_LOG_TOTAL) + total_offset(w);
    const float *deltas = operand(w, ATTENTION_DELTA) + total_offset(w);
    dot_products(w, q, s->by_query, w->keys_across, w->weights);
    dot_products(w, dy, s->by_y, w->values_across, w->slopes);
    for (int64_t step = 0; step < w->count; step++) {
        exponentiate(w, step, log_totals[step]);
        if (s->a.dropout > 0) {
            draw_dropout(w, step);
            apply_dropout(w, step, w->slopes);
        }
        w->frame->simd->softmax_gradient(w->slopes + step * s->pitch, w->weights + step * s->pitch,
                                         (int)w->seen, deltas[step], s->a.scale);
        if (s->a.dropout > 0)
            apply_dropout(w, step, w->weights);
    }
    float *dq = sample_in(w, w->task->writes.items[0]) + strip_offset(w, s->query_width);
    mix(w, w->slopes, w->k, dq, s->by_query);
    float *dk = key_gradient(w);
    if (dk) {
        spread(w, w->slopes, q, s->query_width, dk);
        spread(w, w->weights, dy, s->y_width, dk + (w->v - w->k));
    }
}

/* The last block is filled with zeros, since the loops work on whole ones. */
static void transpose_head(const Work *w, const float *head, float *across)
{
    const Sizes *s = w->s;
    w->frame->simd->transpose(across, s->pitch, head, s->pair_width, w->length, s->a.head_size);
    for (int i = 0; i < s->a.head_size; i++)
        memset(across + i * s->pitch + w->length, 0, SIMD_BLOCK * sizeof(float));
}

static void prepare_gradient(const Work *w)
{
    const Sizes *s = w->s;
    size_t bytes = (size_t)s->a.head_size * sizeof(float);
    transpose_head(w, w->v, w->values_across);
    float *dk = key_gradient(w);
    for (int64_t key = 0; dk && key < s->keys; key++, dk += s->pair_width) {
        memset(dk, 0, bytes);
        memset(dk + (w->v - w->k), 0, bytes);
    }
}

static void run_key_head(Work *w, int key_head)
{
    const Sizes *s = w->s;
    bool backwards = w->task->reads.count > ATTENTION_DY;
    float length = *operand(w, ATTENTION_LENGTH);
    w->length = length < (float)s->keys ? (int64_t)fmaxf(length, 1) : s->keys;
    w->k = operand(w, ATTENTION_PAIRS) + s->a.key_start + (int64_t)key_head * s->a.head_size;
    w->v = w->k + (int64_t)s->a.key_heads * s->a.head_size;
    transpose_head(w, w->k, w->keys_across);
    if (backwards)
        prepare_gradient(w);
    int group = s->a.heads / s->a.key_heads;
    for (w->head = key_head * group; w->head < (key_head + 1) * group; w->head++) {
        for (w->first = 0; w->first < s->steps; w->first += STRIP) {
            w->count = min64(STRIP, s->steps - w->first);
            w->seen = visible_keys(w, w->count - 1);
            (backwards ? attend_backwards : attend)(w);
        }
    }
}

static void run(const Task *task, const Frame *frame)
{
    const Sizes *s = task->detail;
    Work w = {s, task, frame, .keys_across = frame->workspace};
    w.values_across = w.keys_across + s->a.head_size * s->pitch;
    w.weights = w.values_across + s->a.head_size * s->pitch;
    w.slopes = w.weights + STRIP * s->pitch;
    w.noise = w.slopes + STRIP * s->pitch;
    for (w.row = 0; w.row < frame->rows; w.row++)
        for (int key_head = frame->part; key_head < s->a.key_heads; key_head += task->parts)
            run_key_head(&w, key_head);
}

static Sizes sizes_of(TaskList *list, const Product *product)
{
    Arena *arena = list->arena;
    Shape queries = list->plan->buffers.items[product->in[ATTENTION_QUERIES]].shape;
    Shape pairs = list->plan->buffers.items[product->in[ATTENTION_PAIRS]].shape;
    Sizes s = {product->as.attention, queries.dim[0], pairs.dim[0], queries.dim[1],
               .pair_width = pairs.dim[1]};
    s.y_width = (int64_t)s.a.heads * s.a.head_size;
    s.pitch = round_up(s.keys, SIMD_BLOCK) + SIMD_BLOCK;
    s.by_one = spaced_offsets(arena, max64(s.keys, s.a.head_size), 1);
    s.by_query = spaced_offsets(arena, STRIP, s.query_width);
    s.by_pair = spaced_offsets(arena, s.keys, s.pair_width);
    s.by_y = spaced_offsets(arena, STRIP, s.y_width);
    s.by_pitch = spaced_offsets(arena, STRIP, s.pitch);
    return s;
}

void attention_add_task(TaskList *list, const Product *product)
{
    Sizes s = sizes_of(list, product);
    int products = product->op == OP_ATTENTION ? 2 : 5;
    double cycles = (double)(products * s.steps * s.keys) * (double)s.y_width / list->simd->panel;
    bool is_shared = cycles > CYCLES_TO_SHARE;
    Task task = {
        .run = run,
        .detail = arena_copy(list->arena, &s, sizeof s),
        .batched = true,
        .solo_rows = is_shared,
        .parts = is_shared ? (int)min64(s.a.key_heads, MAX_PIECES) : 1,
        .cycles = cycles,
        .workspace_bytes = (2 * (s.a.head_size + STRIP) + 1) * s.pitch * (int64_t)sizeof(float),
    };
    for (int i = 0; i < op_arity(product->op); i++)
        VEC_PUSH(list->arena, task.reads, tasks_cell(list, product->in[i]));
    VEC_PUSH(list->arena, task.writes, tasks_cell(list, product->out));
    if (product->more[0] >= 0)
        VEC_PUSH(list->arena, task.writes, tasks_cell(list, product->more[0]));
    VEC_PUSH(list->arena, list->tasks, task);
}
