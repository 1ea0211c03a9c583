#include "backend/cpu/sparse.h"

#include "base/numbers.h"
#include "base/random.h"

enum {
    LISTED_ROWS = 64,
    MARK_WORDS = (SPARSE_TERMS + 63) / 64 * 2,
    BLOCK_VECTORS = 8,
    DENSITY_PROBES = 256,
};

/* The non-zero terms of some consecutive rows. */
typedef struct {
    Term terms[LISTED_ROWS * SPARSE_TERMS];
    int32_t ends[LISTED_ROWS];
    int64_t c_rows[LISTED_ROWS];
    int rows;
} Listing;

static int64_t spacing_at(Spacing spacing, int64_t i)
{
    return spacing.table ? spacing.table[i] : i * spacing.stride;
}

/* Lists `count` terms of each row from `a`. Marking them first, in vectors, leaves scalar work only
 * for those that are not zero. */
static void list_terms(const Simd *simd, const SparseProduct *p, const float *a,
                       const int32_t *offsets, int count, Listing *listing)
{
    uint32_t marks[MARK_WORDS][LISTED_ROWS] = {{0}};
    int64_t stride = p->a_term_stride;
    for (int k = 0; k < count; k += 32)
        simd->mark(marks[k / 32], a + k * stride, listing->rows, (int)min64(32, count - k),
                   p->a_row_stride, stride);
    Term *term = listing->terms;
    for (int row = 0; row < listing->rows; row++, a += p->a_row_stride) {
        for (int first = 0; first < count; first += 64) {
            uint64_t left = (uint64_t)marks[first / 32 + 1][row] << 32 | marks[first / 32][row];
            for (; left; left &= left - 1) {
                int k = first + __builtin_ctzll(left);
                *term++ = (Term){a[k * stride], offsets[k]};
            }
        }
        listing->ends[row] = (int32_t)(term - listing->terms);
    }
}

static void combine_listing(const Simd *simd, const SparseProduct *p, const Listing *listing,
                            bool accumulate)
{
    /* Segments are lines of overlapping patches, which take less of the cache. */
    int64_t vectors = ceil_div(p->columns, simd->lanes);
    int64_t blocks = ceil_div(vectors, p->segments > 1 ? COMBINE_VECTORS : BLOCK_VECTORS);
    for (int64_t block = 0; block < blocks; block++) {
        int64_t first = vectors * block / blocks * simd->lanes;
        int64_t end = min64(vectors * (block + 1) / blocks * simd->lanes, p->columns);
        simd->combine(&(Combine){listing->terms, listing->ends, listing->c_rows, listing->rows,
                                 p->b + first, p->c + first, p->segments, p->b_segment_stride,
                                 p->c_segment_stride, (int)(end - first), accumulate});
    }
}

static void multiply_terms(const Simd *simd, const SparseProduct *p, int64_t first, int count)
{
    int32_t offsets[SPARSE_TERMS];
    for (int k = 0; k < count; k++)
        offsets[k] = (int32_t)spacing_at(p->b_terms, first + k);
    Listing listing;
    for (int64_t row = 0; row < p->rows; row += LISTED_ROWS) {
        listing.rows = (int)min64(LISTED_ROWS, p->rows - row);
        for (int i = 0; i < listing.rows; i++)
            listing.c_rows[i] = spacing_at(p->c_rows, row + i);
        list_terms(simd, p, p->a + row * p->a_row_stride + first * p->a_term_stride, offsets, count,
                   &listing);
        combine_listing(simd, p, &listing, p->accumulate || first > 0);
    }
}

void sparse_multiply(const Simd *simd, const SparseProduct *product)
{
    int64_t blocks = ceil_div(product->terms, SPARSE_TERMS);
    for (int64_t block = 0; block < blocks; block++) {
        int64_t first = product->terms * block / blocks;
        multiply_terms(simd, product, first, (int)(product->terms * (block + 1) / blocks - first));
    }
}

double sparse_density(const float *values, int64_t count)
{
    int found = 0;
    for (uint32_t probe = 0; probe < DENSITY_PROBES; probe++)
        found += values[(int64_t)(random_scramble(probe) * 0x1p-32 * (double)count)] != 0;
    return (double)found / DENSITY_PROBES;
}
