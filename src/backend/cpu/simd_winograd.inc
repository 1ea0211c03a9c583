/* The transforms of conv_winograd.c, for simd_loops.inc. Each is M X M' for a small matrix M, whose
 * zeros and ones fold away once the loops are unrolled. */
typedef struct {
    int outs, ins;
    float m[4][4];
} Transform;

static const Transform transforms[WINOGRAD_TRANSFORMS] = {
    [WINOGRAD_INPUT] = {4, 4, {{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}}},
    [WINOGRAD_FILTER] = {4, 3, {{1, 0, 0}, {0.5F, 0.5F, 0.5F}, {0.5F, -0.5F, 0.5F}, {0, 0, 1}}},
    [WINOGRAD_OUTPUT] = {2, 4, {{1, 1, 1, 0}, {0, 1, -1, -1}}},
    [WINOGRAD_FILTER_GRADIENT] = {3,
                                  4,
                                  {{1, 0.5F, 0.5F, 0}, {0, 0.5F, -0.5F, 0}, {0, 0.5F, 0.5F, 1}}},
    [WINOGRAD_OUTPUT_GRADIENT] = {4, 2, {{1, 0}, {1, 1}, {1, -1}, {0, -1}}},
};

#define UNROLLED _Pragma("GCC unroll 4")

INLINE Vector weighted_sum(const float *weights, const Vector *terms)
{
    Vector sum = {0};
    bool started = false;
    UNROLLED
    for (int i = 0; i < 4; i++) {
        if (weights[i] != 0)
            sum = started ? sum + weights[i] * terms[i] : weights[i] * terms[i];
        started |= weights[i] != 0;
    }
    return sum;
}

INLINE void transform_vector(const Transform *t, float *const *out, float *const *in, int64_t at,
                             int count)
{
    Vector half[4][4] = {0};
    UNROLLED
    for (int y = 0; y < t->ins; y++) {
        Vector line[4] = {0};
        UNROLLED
        for (int x = 0; x < t->ins; x++)
            line[x] = vector_at(in[y * t->ins + x] + at);
        UNROLLED
        for (int x = 0; x < t->outs; x++)
            half[x][y] = weighted_sum(t->m[x], line);
    }
    UNROLLED
    for (int x = 0; x < t->outs; x++) {
        UNROLLED
        for (int y = 0; y < t->outs; y++)
            store_sums(out[y * t->outs + x] + at, weighted_sum(t->m[y], half[x]), count, false);
    }
}

#define TRANSFORM_LOOP(name, kind)                                                                 \
    TARGET static void name(float *const *out, float *const *in, int64_t count)                    \
    {                                                                                              \
        int64_t at = 0;                                                                            \
        for (; at + LANES <= count; at += LANES)                                                   \
            transform_vector(&transforms[kind], out, in, at, LANES);                               \
        if ((kind) == WINOGRAD_OUTPUT && at < count)                                               \
            transform_vector(&transforms[kind], out, in, at, (int)(count - at));                   \
    }

TRANSFORM_LOOP(winograd_input, WINOGRAD_INPUT)
TRANSFORM_LOOP(winograd_filter, WINOGRAD_FILTER)
TRANSFORM_LOOP(winograd_output, WINOGRAD_OUTPUT)
TRANSFORM_LOOP(winograd_filter_gradient, WINOGRAD_FILTER_GRADIENT)
TRANSFORM_LOOP(winograd_output_gradient, WINOGRAD_OUTPUT_GRADIENT)
