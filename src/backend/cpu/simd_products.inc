/* The loops of matrix products, for simd_loops.inc. */

/* Twelve sums hide the latency of two multiply-add units, and with their three operands they fit
 * sixteen registers. */
enum {
    BLOCK_ROWS = MULTIPLY_ROWS,
    BLOCK_VECTORS = 2,
    PANEL = BLOCK_VECTORS * LANES,
    FEWER_ROWS = MULTIPLY_FEWER_ROWS
};

INLINE void store_sums(float *c, Vector sums, int columns, bool accumulate)
{
    if (columns >= LANES) {
        vector_put(c, accumulate ? vector_at(c) + sums : sums);
        return;
    }
    float lanes[LANES];
    vector_put(lanes, sums);
    for (int j = 0; j < columns; j++)
        c[j] = accumulate ? c[j] + lanes[j] : lanes[j];
}

/* False once nothing is left. */
INLINE bool prefetch_some(Prefetcher *ahead)
{
    while (ahead && !ahead->left.count)
        ahead = ahead->next;
    if (!ahead)
        return false;
    Lines *left = &ahead->left;
    int64_t end = min64(ahead->done + (int64_t)ahead->pace * SIMD_BLOCK, left->length);
    for (int64_t i = ahead->done; i < end; i += SIMD_BLOCK)
        __builtin_prefetch(left->at + i, 0, 2);
    ahead->done = end < left->length ? end : 0;
    if (!ahead->done && --left->count)
        left->at += left->stride;
    return true;
}

/* `rows` and `vectors` are constants, so that the sums stay in registers. */
INLINE void multiply_block(const Multiply *p, const float *const *a, float *const *c, int64_t panel,
                           int rows, int vectors, int columns)
{
    Vector sums[BLOCK_ROWS][BLOCK_VECTORS + 1];
    const float *b = p->b + panel * p->b_panel;
    const int64_t b_places[] = {0, LANES, p->b_panel};
    const int64_t c_places[] = {0, LANES, p->c_panel};
#pragma GCC unroll 6
    for (int i = 0; i < rows; i++)
        sums[i][0] = sums[i][1] = sums[i][2] = splat(0);
    for (int64_t k = 0; k < p->terms;) {
        int64_t end = prefetch_some(p->ahead) ? min64(k + PREFETCH_TERMS, p->terms) : p->terms;
        for (; k < end; k++, b += p->b_stride) {
            int64_t term = p->a_terms[k];
#pragma GCC unroll 6
            for (int i = 0; i < rows; i++)
                for (int v = 0; v < vectors; v++)
                    sums[i][v] += a[i][term] * vector_at(b + b_places[v]);
        }
    }
#pragma GCC unroll 6
    for (int i = 0; i < rows; i++)
#pragma GCC unroll 3
        for (int v = 0; v < vectors; v++)
            if (c[i])
                store_sums(c[i] + panel * p->c_panel + c_places[v], sums[i][v],
                           v + 1 < vectors ? LANES : columns - v * LANES, p->accumulate);
}

/* A panel of more than one vector but not two. It is computed whole and then copied, since code for
 * a partial store would take registers from the sums. */
INLINE void multiply_ragged(const Multiply *p, const float *const *a, float *const *c, int64_t panel,
                            int rows, int columns)
{
    float whole[BLOCK_ROWS][PANEL];
    float *places[BLOCK_ROWS];
    for (int i = 0; i < rows; i++)
        places[i] = whole[i];
    Multiply apart = *p;
    apart.c_panel = 0;
    apart.accumulate = false;
    multiply_block(&apart, a, places, panel, rows, BLOCK_VECTORS, PANEL);
    for (int i = 0; i < rows && c[i]; i++)
        for (int j = 0; j < columns; j += LANES)
            store_sums(c[i] + panel * p->c_panel + j, vector_at(whole[i] + j), columns - j,
                       p->accumulate);
}

/* Rows past the last repeat it, and are not stored. */
INLINE void find_rows(const Multiply *p, int64_t first, int rows, const float **a, float **c)
{
#pragma GCC unroll 6
    for (int i = 0; i < rows; i++) {
        a[i] = p->a + p->a_rows[min64(first + i, p->rows - 1)];
        c[i] = first + i < p->rows ? p->c + p->c_rows[first + i] : NULL;
    }
}

/* The columns before `end`, a panel at a time. */
INLINE void multiply_rows(const Multiply *p, int64_t first, int rows, int end)
{
    const float *a[BLOCK_ROWS];
    float *c[BLOCK_ROWS];
    find_rows(p, first, rows, a, c);
    int panel = 0;
    for (; panel < end / PANEL; panel++)
        multiply_block(p, a, c, panel, rows, BLOCK_VECTORS, PANEL);
    if (end % PANEL > LANES)
        multiply_ragged(p, a, c, panel, rows, end % PANEL);
    else if (end % PANEL)
        multiply_block(p, a, c, panel, rows, 1, end % PANEL);
}

TARGET static void multiply(const Multiply *product)
{
    Multiply p = *product;
    p.c_panel = p.c_panel ? p.c_panel : PANEL;
    /* One vector alone has too few sums, so an odd one joins the panel before it. */
    int vectors = (p.columns + LANES - 1) / LANES;
    bool joins = vectors > 1 && vectors % 2 && p.rows > BLOCK_ROWS;
    int end = joins ? (vectors - 3) * LANES : p.columns;
    int64_t row = 0;
    /* The last seven or eight rows waste less as two smaller blocks. */
    for (; end && p.rows - row > FEWER_ROWS && (p.rows - row + 1) / 2 != FEWER_ROWS;
         row += BLOCK_ROWS)
        multiply_rows(&p, row, BLOCK_ROWS, end);
    for (; end && row < p.rows; row += FEWER_ROWS)
        multiply_rows(&p, row, FEWER_ROWS, end);
    for (row = 0; joins && row < p.rows; row += FEWER_ROWS) {
        const float *a[FEWER_ROWS];
        float *c[FEWER_ROWS];
        find_rows(&p, row, FEWER_ROWS, a, c);
        multiply_block(&p, a, c, end / PANEL, FEWER_ROWS, 3, p.columns - end);
    }
}

TARGET static void pack(float *out, int64_t panel_stride, int width, const Lines *lines)
{
    const Lines in = *lines;
    for (int64_t k = 0; k < in.count; k++) {
        const float *from = in.at + k * in.stride;
        float *to = out + k * width;
        for (int64_t j = 0; j < in.length; j += width, to += panel_stride) {
            vector_put(to, vector_at(from + j));
            if (min64(width, in.length - j) > LANES)
                vector_put(to + LANES, vector_at(from + j + LANES));
        }
    }
}

/* The taps of a 3x3 window, which are the rows of its filter's gradient. */
enum { LANE_ROWS = 9 };

/* One vector of columns, from `column` on. Rows past the last repeat it, and are not stored. */
INLINE void multiply_lanes_block(const Multiply *p, int64_t first, int column)
{
    const float *a[LANE_ROWS];
    Vector sums[LANE_ROWS];
#pragma GCC unroll 9
    for (int i = 0; i < LANE_ROWS; i++) {
        a[i] = p->a + p->a_rows[min64(first + i, p->rows - 1)] + column;
        sums[i] = splat(0);
    }
    const float *b = p->b + column;
    for (int64_t k = 0; k < p->terms; k++, b += p->b_stride) {
        int64_t term = p->a_terms[k];
#pragma GCC unroll 9
        for (int i = 0; i < LANE_ROWS; i++)
            sums[i] += vector_at(a[i] + term) * vector_at(b);
    }
#pragma GCC unroll 9
    for (int i = 0; i < LANE_ROWS; i++)
        if (first + i < p->rows)
            store_sums(p->c + p->c_rows[first + i] + column, sums[i], p->columns - column,
                       p->accumulate);
}

TARGET static void multiply_lanes(const Multiply *product)
{
    const Multiply p = *product;
    for (int64_t row = 0; row < p.rows; row += LANE_ROWS)
        for (int column = 0; column < p.columns; column += LANES)
            multiply_lanes_block(&p, row, column);
}

TARGET static void dot(const Multiply *p)
{
    for (int64_t first = 0; first < p->rows; first += BLOCK_ROWS) {
        const float *a[BLOCK_ROWS];
        Vector sums[BLOCK_ROWS];
        for (int i = 0; i < BLOCK_ROWS; i++) {
            a[i] = p->a + p->a_rows[min64(first + i, p->rows - 1)];
            sums[i] = splat(0);
        }
        for (int64_t k = 0; k < p->terms; k += LANES)
            for (int i = 0; i < BLOCK_ROWS; i++)
                sums[i] += vector_at(a[i] + p->a_terms[k]) * vector_at(p->b + k);
        float lanes[BLOCK_ROWS][LANES];
        for (int i = 0; i < BLOCK_ROWS; i++)
            vector_put(lanes[i], sums[i]);
        for (int i = 0; i < min64(BLOCK_ROWS, p->rows - first); i++) {
            float *c = p->c + p->c_rows[first + i];
            *c = (p->accumulate ? *c : 0) + fold_column(false, lanes[i], LANES, 1);
        }
    }
}

TARGET static void mark(uint32_t *marks, const float *a, int rows, int terms, int64_t row_stride,
                        int64_t term_stride)
{
    Mask lane_bits;
    for (int lane = 0; lane < LANES; lane++)
        lane_bits[lane] = 1U << lane;
    for (int64_t i = 0; i < rows; i += term_stride == 1 ? 1 : LANES) {
        Mask found = {0};
        if (term_stride == 1) {
            for (int k = 0; k < terms; k += LANES)
                found |= (Mask)(vector_at(a + i * row_stride + k) != 0) & (lane_bits << k);
            uint32_t all = 0;
            for (int lane = 0; lane < LANES; lane++)
                all |= found[lane];
            marks[i] = all & (UINT32_MAX >> (32 - terms));
        } else {
            for (int k = terms - 1; k >= 0; k--)
                found = found + found - (Mask)(vector_at(a + i + k * term_stride) != 0);
            memcpy(marks + i, &found, sizeof found);
        }
    }
}

/* A ragged last vector moves back to overlap the one before. */
INLINE void combine_segment(const Term *term, const Term *end, const float *b, float *c,
                            int vectors, int64_t last, bool accumulate)
{
    Vector sums[COMBINE_VECTORS];
    for (int64_t v = 0; v < vectors; v++)
        sums[v] = accumulate ? vector_at(c + (v + 1 < vectors ? v * LANES : last)) : splat(0);
    for (; term < end; term++) {
        const float *from = b + term->offset;
        for (int64_t v = 0; v < vectors; v++)
            sums[v] += term->value * vector_at(from + (v + 1 < vectors ? v * LANES : last));
    }
    for (int64_t v = 0; v < vectors; v++)
        vector_put(c + (v + 1 < vectors ? v * LANES : last), sums[v]);
}

INLINE void combine_rows(Combine p, int vectors)
{
    const Term *first = p.terms;
    for (int row = 0; row < p.rows; first = p.terms + p.ends[row++]) {
        const Term *end = p.terms + p.ends[row];
        for (int64_t s = 0; s < p.segments && (first < end || !p.accumulate); s++)
            combine_segment(first, end, p.b + s * p.b_segment,
                            p.c + p.c_rows[row] + s * p.c_segment, vectors, p.columns - LANES,
                            p.accumulate);
    }
}

/* Unrolled, the loop gives each count a copy of the code in which it is a constant. */
TARGET static void combine(const Combine *sum)
{
#pragma GCC unroll 12
    for (int vectors = 1; vectors <= COMBINE_VECTORS; vectors++)
        if (vectors == ceil_div(sum->columns, LANES))
            combine_rows(*sum, vectors);
}
