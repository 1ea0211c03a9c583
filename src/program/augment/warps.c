#include "program/augment/warps.h"

#include <math.h>

/* For each sample, a number between the two. */
static Value draw_between(Lowering *lw, const char *purpose, double low, double high)
{
    Graph *g = lw->graph;
    return ir_shift(g, ir_scale(g, lowering_uniform(lw, (Shape){0}, purpose), high - low), low);
}

/* A side that would be longer than the image's is cut to it, where torchvision draws again. */
void warps_resized_crop(Lowering *lw, const MoveOptions *options,
                        __attribute__((unused)) Value turn, PixelSources *sources)
{
    Graph *g = lw->graph;
    if (sources->is_cropped)
        graph_fail(g, "resized_crop cannot move a target that is only the middle of the image; "
                      "give it the image's size");
    const double *aspects = options->aspect.items;
    Value area = draw_between(lw, "area", options->area.items[0], options->area.items[1]);
    Value aspect = ir_exp(g, draw_between(lw, "aspect", log(aspects[0]), log(aspects[1])));
    for (int axis = 0; axis < 2; axis++) {
        Value share = ir_sqrt(g, (axis ? ir_mul : ir_div)(g, area, aspect));
        share = ir_min(g, share, ir_const(g, 1));
        Value start = ir_mul(g, ir_sub(g, ir_const(g, 1), share),
                             draw_between(lw, "start", 0, (double)sources->extent[axis]));
        Value centre = ir_add(g, start, ir_mul(g, ir_shift(g, sources->at[axis], 0.5), share));
        sources->at[axis] = ir_shift(g, centre, -0.5);
    }
    sources->is_fractional = true;
}

void warps_rotate(Lowering *lw, const MoveOptions *options, __attribute__((unused)) Value turn,
                  PixelSources *sources)
{
    Graph *g = lw->graph;
    double most = options->degrees * M_PI / 180;
    Value angle = draw_between(lw, "angle", -most, most);
    Value cosine = ir_cos(g, angle);
    Value sine = ir_sin(g, angle);
    double middle[] = {(double)(sources->extent[0] - 1) / 2, (double)(sources->extent[1] - 1) / 2};
    Value y = ir_shift(g, sources->at[0], -middle[0]);
    Value x = ir_shift(g, sources->at[1], -middle[1]);
    sources->at[0] = ir_shift(g, ir_add(g, ir_mul(g, y, cosine), ir_mul(g, x, sine)), middle[0]);
    sources->at[1] = ir_shift(g, ir_sub(g, ir_mul(g, x, cosine), ir_mul(g, y, sine)), middle[1]);
    sources->is_fractional = true;
    sources->has_gap |= most > 0;
}
