/* The augmentations that move pixels. A list of them comes to one look-up for each field. Whatever
 * belongs to the same pixels, such as a mask or a depth map, is moved with the same draws. */
#pragma once

#include "model/lowering.h"

/* For each pixel of the result, the row and the column that it is taken from. Together they
 * broadcast to [height, width]. */
typedef struct {
    Value at[2];
    int64_t extent[2];
    int64_t zoom;    /* its pixels for one of the leading image's; 0 if that is no whole number */
    bool is_resized; /* it has another size than the leading image */
    bool is_cropped; /* it is only the middle of that image */
    bool is_fractional; /* the places need not be whole numbers */
    bool has_gap;       /* some may be taken from outside */
} PixelSources;

typedef enum { EDGES_BLACK, EDGES_REFLECT } Edges;

/* The options of a move. */
typedef struct {
    StringList with;
    int pixels[2];
    bool alternate;
    Edges edges;
    NumberList area, aspect;
    double degrees;
} MoveOptions;

/* Every pixel in its own place. */
PixelSources moves_none(Graph *g, Value image);
/* Whether 0 <= x < count, for whole numbers. */
Value moves_within(Graph *g, Value x, int64_t count);
/* For each sample, a whole number from `low` up, one of `count`. */
Value moves_draw(Lowering *lw, int64_t low, int64_t count);

/* Places along an axis, counted from its other end. */
Value moves_mirror(Graph *g, Value at, int64_t extent);
/* Places beyond either end, folded back about the last pixel, which is not repeated. */
Value moves_reflect(Graph *g, Value at, int64_t extent);
/* False, with the graph failed, unless one such fold is enough for shifts of that many pixels. */
bool moves_can_reflect(Graph *g, const int64_t *extent, const int pixels[2]);

/* `turn` is 1 or 0 for each sample, and the other in the next epoch. Generated data has none. */
void moves_flip(Lowering *lw, const MoveOptions *options, Value turn, PixelSources *sources);
void moves_translate(Lowering *lw, const MoveOptions *options, Value turn, PixelSources *sources);

/* Whether a target of another size still has an element for each part of the image: it is the image
 * scaled, or cropped evenly. */
bool moves_covers(Shape image, Shape target);
/* PixelSources.is_cropped for a field that moves with the image. */
bool moves_is_cropped(Shape image, Shape field);
/* PixelSources.zoom for a field that moves with the image. */
int64_t moves_zoom(Shape image, Shape field);

/* [height, width]: 1 where a pixel is taken from inside the image, and 0 in the gap. */
Value moves_inside(Graph *g, const PixelSources *sources);
/* x, whose leading axes are its pixels, with the nearest pixel for each and zeros in the gap. */
Value moves_resample(Graph *g, const PixelSources *sources, Value x);
/* The same, with each pixel blended from the four nearest. */
Value moves_interpolate(Graph *g, const PixelSources *sources, Value x);
