#include "formats/grid.h"

#include "base/numbers.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum {
    GAP = 2,
    BACKGROUND = 96, /* so that the edges of black pictures and of white ones both show */
    DOT = 2,         /* the side of one dot of a glyph */
    GLYPH_ADVANCE = 4 * DOT,
    CAPTION_HEIGHT = 8 * DOT,
};

/* Three dots by five: an octal digit a row, from the top. */
static const uint16_t glyphs[128] = {
    ['0'] = 075557, ['1'] = 026227, ['2'] = 071747, ['3'] = 071317, ['4'] = 055711, ['5'] = 074717,
    ['6'] = 074757, ['7'] = 071122, ['8'] = 075757, ['9'] = 075717, ['A'] = 025755, ['B'] = 065656,
    ['C'] = 034443, ['D'] = 065556, ['E'] = 074647, ['F'] = 074644, ['G'] = 034553, ['H'] = 055755,
    ['I'] = 072227, ['J'] = 011152, ['K'] = 055655, ['L'] = 044447, ['M'] = 057755, ['N'] = 065555,
    ['O'] = 025552, ['P'] = 065644, ['Q'] = 025573, ['R'] = 065655, ['S'] = 034216, ['T'] = 072222,
    ['U'] = 055557, ['V'] = 055552, ['W'] = 055775, ['X'] = 055255, ['Y'] = 055222, ['Z'] = 071247,
    ['.'] = 000002, [','] = 000024, ['-'] = 000700, ['+'] = 002720, ['_'] = 000007, ['/'] = 011244,
    [':'] = 002020, ['='] = 007070, ['<'] = 012421, ['>'] = 042124, ['('] = 012221, [')'] = 042224,
    ['?'] = 061202,
};

static uint8_t *pixel_at(Image image, int64_t y, int64_t x)
{
    return image.pixels + (y * image.width + x) * image.channels;
}

static void draw_caption(Image image, int64_t top, int64_t left, int64_t width, const char *text)
{
    for (int64_t end = left + width; *text && left + GLYPH_ADVANCE - DOT <= end; text++) {
        uint8_t c = (uint8_t)*text;
        if ((c & 0xC0) == 0x80)
            continue; /* the rest of a UTF-8 character, which got its '?' */
        int glyph = c < 128 ? glyphs[toupper(c)] : 0;
        if (!glyph && c != ' ')
            glyph = glyphs['?'];
        for (int y = 0; y < 5 * DOT; y++)
            for (int x = 0; x < 3 * DOT; x++)
                if (glyph >> (14 - 3 * (y / DOT) - x / DOT) & 1)
                    memset(pixel_at(image, top + y, left + x), 255, (size_t)image.channels);
        left += GLYPH_ADVANCE;
    }
}

static void draw_picture(Image image, int64_t top, int64_t left, const Grid *grid, int64_t index)
{
    const float *values = grid->values + index * grid->height * grid->width * grid->channels;
    double gain = grid->white == grid->black ? 0 : 255 / (grid->white - grid->black);
    for (int64_t y = 0; y < (int64_t)grid->height * grid->zoom; y++) {
        for (int64_t x = 0; x < (int64_t)grid->width * grid->zoom; x++) {
            const float *in =
                values + (y / grid->zoom * grid->width + x / grid->zoom) * grid->channels;
            uint8_t *out = pixel_at(image, top + y, left + x);
            for (int c = 0; c < image.channels; c++)
                out[c] = (uint8_t)lrint(fmin(fmax((in[c] - grid->black) * gain, 0), 255));
        }
    }
}

static Grid with_defaults(Grid grid)
{
    grid.zoom = grid.zoom ? grid.zoom : 1;
    grid.columns = grid.columns ? grid.columns : (int)ceil(sqrt((double)grid.count));
    if (grid.black != grid.white)
        return grid;
    grid.black = INFINITY;
    grid.white = -INFINITY;
    for (int64_t i = 0; i < grid.count * grid.height * grid.width * grid.channels; i++) {
        if (isfinite(grid.values[i])) {
            grid.black = fmin(grid.black, grid.values[i]);
            grid.white = fmax(grid.white, grid.values[i]);
        }
    }
    return grid;
}

bool grid_draw(Arena *arena, const Grid *grid, Image *image, Error *error)
{
    Grid full = with_defaults(*grid);
    int64_t width = (int64_t)full.width * full.zoom;
    int64_t height = (int64_t)full.height * full.zoom;
    int64_t across = width + GAP;
    int64_t down = height + GAP + (full.captions ? CAPTION_HEIGHT : 0);
    *image = (Image){
        .height = (int)min64(ceil_div(full.count, full.columns) * down + GAP, INT32_MAX),
        .width = (int)min64(full.columns * across + GAP, INT32_MAX),
        .channels = full.channels == 3 ? 3 : 1,
    };
    if (!image_allocate(arena, "the grid of pictures", image, error))
        return false;
    memset(image->pixels, BACKGROUND, (size_t)image_bytes(*image));
    for (int64_t i = 0; i < full.count; i++) {
        int64_t top = GAP + i / full.columns * down;
        int64_t left = GAP + i % full.columns * across;
        draw_picture(*image, top, left, &full, i);
        if (full.captions)
            draw_caption(*image, top + height + DOT, left, width, full.captions[i]);
    }
    return true;
}
