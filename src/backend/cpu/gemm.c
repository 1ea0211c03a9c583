/* A block of b is packed in panels that stay in the second-level cache. Then a few rows of a at a
 * time meet every panel, so that a and c are read and written along their rows.
 *
 * With a small batch, b is a weight that comes from memory, and fetching it would take a large part
 * of the time. So each block is prefetched while the one before is multiplied. */
#include "backend/cpu/gemm.h"

#include "base/numbers.h"

enum {
    BLOCK_TERMS = 256,       /* so many terms of a few rows stay in the first-level cache */
    BLOCK_FLOATS = 36 << 10, /* of b */
    STRIPS = 8,              /* of MULTIPLY_ROWS rows of a transposed a, that are packed at once */
    STRIP_FLOATS = BLOCK_TERMS * MULTIPLY_ROWS + SIMD_BLOCK,
};

_Static_assert(BLOCK_FLOATS + STRIPS * STRIP_FLOATS <= GEMM_WORKSPACE_FLOATS, "they must fit");

typedef struct {
    int64_t term, terms, column, columns;
} Block;

typedef struct {
    int64_t term_blocks, column_blocks, panels;
} Blocking;

/* With a spare term. Panels a power of two apart would be written to one set of the cache. */
static int64_t panel_floats(const Simd *simd, int64_t terms)
{
    return (terms + 1) * simd->panel;
}

int64_t gemm_block_columns(const Simd *simd, int64_t terms)
{
    return BLOCK_FLOATS / panel_floats(simd, terms) * simd->panel;
}

static Blocking choose_blocking(const Simd *simd, const Gemm *p)
{
    Blocking cut = {ceil_div(p->terms, p->a.transposed ? GEMM_TRANSPOSED_TERMS : BLOCK_TERMS),
                    .panels = ceil_div(p->columns, simd->panel)};
    cut.column_blocks =
        ceil_div(p->columns, gemm_block_columns(simd, ceil_div(p->terms, cut.term_blocks)));
    return cut;
}

/* Blocks are of nearly one size. The one after the last has no columns. */
static Block block_at(const Simd *simd, const Gemm *p, Blocking cut, int64_t number)
{
    int64_t down = number % cut.term_blocks;
    int64_t across = number / cut.term_blocks;
    Block block = {p->terms * down / cut.term_blocks,
                   .column = cut.panels * across / cut.column_blocks * simd->panel};
    int64_t end = cut.panels * (across + 1) / cut.column_blocks * simd->panel;
    block.terms = p->terms * (down + 1) / cut.term_blocks - block.term;
    block.columns = max64(0, min64(end, p->columns) - block.column);
    return block;
}

/* Where a block of b lies. */
static Lines lines_of(Matrix b, Block block)
{
    if (!block.columns)
        return (Lines){0};
    return b.transposed ? (Lines){b.at + block.column * b.stride + block.term, b.stride,
                                  block.columns, block.terms}
                        : (Lines){b.at + block.term * b.stride + block.column, b.stride,
                                  block.terms, block.columns};
}

static void pack_b(const Simd *simd, Matrix b, Block block, float *panels)
{
    Lines lines = lines_of(b, block);
    if (!b.transposed)
        simd->pack(panels, panel_floats(simd, block.terms), simd->panel, &lines);
    for (int64_t j = 0; b.transposed && j < block.columns; j += simd->panel)
        simd->transpose(panels + j / simd->panel * panel_floats(simd, block.terms), simd->panel,
                        lines.at + j * b.stride, b.stride, min64(simd->panel, block.columns - j),
                        block.terms);
}

/* Where the block's terms of MULTIPLY_ROWS rows from `row` on begin. */
static const float *rows_of_a(const Simd *simd, const Gemm *p, Block block, int64_t row,
                              float *strips)
{
    if (!p->a.transposed)
        return p->a.at + row * p->a.stride + block.term;
    int64_t strip = row / MULTIPLY_ROWS % STRIPS;
    if (strip == 0)
        simd->pack(strips, STRIP_FLOATS, MULTIPLY_ROWS,
                   &(Lines){p->a.at + block.term * p->a.stride + row, p->a.stride, block.terms,
                            min64((int64_t)STRIPS * MULTIPLY_ROWS, p->rows - row)});
    return strips + strip * STRIP_FLOATS;
}

void gemm(const Simd *simd, const Gemm *p, float *workspace)
{
    int64_t a_rows[MULTIPLY_ROWS];
    int64_t c_rows[MULTIPLY_ROWS];
    int64_t a_terms[BLOCK_TERMS];
    for (int64_t i = 0; i < MULTIPLY_ROWS; i++) {
        a_rows[i] = p->a.transposed ? i : i * p->a.stride;
        c_rows[i] = i * p->c_stride;
    }
    for (int64_t k = 0; k < min64(BLOCK_TERMS, p->terms); k++)
        a_terms[k] = p->a.transposed ? k * MULTIPLY_ROWS : k;

    Blocking cut = choose_blocking(simd, p);
    for (int64_t number = 0; number < cut.term_blocks * cut.column_blocks; number++) {
        Block block = block_at(simd, p, cut, number);
        Prefetcher ahead = {lines_of(p->b, block_at(simd, p, cut, number + 1)),
                            .pace = prefetch_pace(simd->panel, p->rows), .next = p->ahead};
        if (!p->b_is_packed)
            pack_b(simd, p->b, block, workspace);
        for (int64_t row = 0; row < p->rows; row += MULTIPLY_ROWS)
            simd->multiply(&(Multiply){
                .a = rows_of_a(simd, p, block, row, workspace + BLOCK_FLOATS),
                .a_rows = a_rows,
                .a_terms = a_terms,
                .b = workspace,
                .b_stride = simd->panel,
                .b_panel = panel_floats(simd, block.terms),
                .c = p->c + row * p->c_stride + block.column,
                .c_rows = c_rows,
                .rows = min64(MULTIPLY_ROWS, p->rows - row),
                .terms = block.terms,
                .columns = (int)block.columns,
                .accumulate = block.term > 0,
                .ahead = &ahead,
            });
    }
}
