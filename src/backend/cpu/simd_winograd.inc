/* The transforms of conv_winograd.c, for simd_loops.inc. Each is M X M' for a small matrix M, whose
 * zeros and ones fold away once the loops are unrolled. */
typedef struct {
    int outs, ins; /* with 4 outs it writes planes, and otherwise it reads them */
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

/* `floats` is how many of the vector to store. */
INLINE void transform_vector(const Transform *t, float *const *pixels, float *planes,
                             int64_t plane_stride, int64_t at, int floats)
{
    Vector half[4][4] = {0};
    UNROLLED
    for (int y = 0; y < t->ins; y++) {
        Vector line[4] = {0};
        UNROLLED
        for (int x = 0; x < t->ins; x++) {
            int i = y * t->ins + x;
            line[x] = vector_at((t->outs == 4 ? pixels[i] : planes + i * plane_stride) + at);
        }
        UNROLLED
        for (int x = 0; x < t->outs; x++)
            half[x][y] = weighted_sum(t->m[x], line);
    }
    UNROLLED
    for (int x = 0; x < t->outs; x++) {
        UNROLLED
        for (int y = 0; y < t->outs; y++) {
            int i = y * t->outs + x;
            store_sums((t->outs == 4 ? planes + i * plane_stride : pixels[i]) + at,
                       weighted_sum(t->m[y], half[x]), floats, false);
        }
    }
}

INLINE void transform_tiles(WinogradTransform kind, Tiles p)
{
    const Transform *t = &transforms[kind];
    int side = t->outs == 4 ? t->ins : t->outs;
    int64_t whole = kind == WINOGRAD_OUTPUT ? p.count - p.count % LANES : p.count;
    for (int64_t tile = 0; tile < p.tiles; tile++, p.planes += p.pitch) {
        float *pixels[16];
        for (int i = 0; i < side * side; i++, p.offsets++)
            pixels[i] = *p.offsets < 0 ? p.outside : p.pixels + *p.offsets;
        for (int64_t at = 0; at < whole; at += LANES)
            transform_vector(t, pixels, p.planes, p.plane_stride, at, LANES);
        if (whole < p.count)
            transform_vector(t, pixels, p.planes, p.plane_stride, whole, (int)(p.count - whole));
    }
}

#define TRANSFORM_LOOP(name, kind)                                                                 \
    TARGET static void name(const Tiles *tiles)                                                    \
    {                                                                                              \
        transform_tiles(kind, *tiles);                                                             \
    }

TRANSFORM_LOOP(winograd_input, WINOGRAD_INPUT)
TRANSFORM_LOOP(winograd_filter, WINOGRAD_FILTER)
TRANSFORM_LOOP(winograd_output, WINOGRAD_OUTPUT)
TRANSFORM_LOOP(winograd_filter_gradient, WINOGRAD_FILTER_GRADIENT)
TRANSFORM_LOOP(winograd_output_gradient, WINOGRAD_OUTPUT_GRADIENT)
