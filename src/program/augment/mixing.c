#include "program/augment/mixing.h"

#include "program/augment/moves.h"

#include <math.h>

/* The smaller of b and 1 - b, for b from Beta(alpha, alpha). There is no rejection loop: b is a
 * function of Student's t with 2 alpha degrees of freedom, and Bailey's polar formula gives that
 * from two uniform numbers. */
static Value draw_share(Lowering *lw, const MixOptions *options)
{
    Graph *g = lw->graph;
    Value radius = lowering_uniform(lw, (Shape){0}, "radius");
    Value angle = lowering_uniform(lw, (Shape){0}, "angle");
    Value exponent = ir_scale(g, ir_log(g, radius), 1 / options->alpha);
    Value cosine = ir_cos(g, ir_scale(g, angle, M_PI));
    Value spread = ir_mul(g, ir_neg(g, ir_expm1(g, exponent)), ir_mul(g, cosine, cosine));
    Value total = ir_max(g, ir_add(g, spread, ir_exp(g, exponent)), ir_const(g, 1e-30));
    return ir_shift(g, ir_scale(g, ir_sqrt(g, ir_div(g, spread, total)), -0.5), 0.5);
}

void mixing_mixup(Lowering *lw, const MixOptions *options, __attribute__((unused)) Shape image,
                  Mix *mix)
{
    mix->blend = draw_share(lw, options);
}

/* The rectangle has the image's proportions, and lies wholly within it. */
void mixing_cutmix(Lowering *lw, const MixOptions *options, Shape image, Mix *mix)
{
    Graph *g = lw->graph;
    if (image.rank != 3)
        graph_fail(g, "cutmix needs x to be an image, [height, width, channels], but it is %s",
                   shape_text(g->arena, image));
    Value side = ir_sqrt(g, draw_share(lw, options));
    for (int axis = 0; axis < 2; axis++) {
        mix->extent[axis] = image.dim[axis];
        mix->size[axis] = ir_floor(g, ir_scale(g, side, (double)image.dim[axis]));
        Value places = ir_sub(g, ir_const(g, (double)image.dim[axis] + 1), mix->size[axis]);
        mix->start[axis] =
            ir_floor(g, ir_mul(g, places, lowering_uniform(lw, (Shape){0}, "start")));
    }
}

void mixing_choose(Lowering *lw, Mix *mix)
{
    if (!mix->blend || !mix->size[0])
        return;
    Graph *g = lw->graph;
    Value blends = moves_draw(lw, 0, 2);
    mix->blend = ir_select(g, blends, mix->blend, ir_const(g, 0));
    mix->size[0] = ir_select(g, blends, ir_const(g, 0), mix->size[0]);
}

bool mixing_pastes(const Mix *mix, Shape field)
{
    return mix->size[0] && field.rank >= 2 &&
           moves_covers(SHAPE(mix->extent[0], mix->extent[1]), field);
}

/* A pixel of a field of another size goes by the pixel of x that holds its centre. */
Value mixing_paste(Graph *g, const Mix *mix, Value own, Value partner)
{
    Shape shape = ir_shape(g, own);
    PixelSources pixels = moves_none(g, own);
    bool is_cropped = moves_is_cropped(SHAPE(mix->extent[0], mix->extent[1]), shape);
    Value covered = ir_const(g, 1);
    for (int axis = 0; axis < 2; axis++) {
        double extent = (double)mix->extent[axis];
        Value centre = ir_shift(g, pixels.at[axis], 0.5);
        centre = is_cropped ? ir_shift(g, centre, (extent - (double)shape.dim[axis]) / 2)
                            : ir_scale(g, centre, extent / (double)shape.dim[axis]);
        Value into = ir_sub(g, centre, mix->start[axis]);
        covered =
            ir_mul(g, covered,
                   ir_mul(g, ir_less(g, ir_const(g, 0), into), ir_less(g, into, mix->size[axis])));
    }
    for (int axis = 2; axis < shape.rank; axis++)
        shape.dim[axis] = 1;
    return ir_select(g, ir_reshape(g, covered, shape), partner, own);
}

Value mixing_share(Graph *g, const Mix *mix)
{
    if (!mix->size[0])
        return mix->blend;
    Value area = ir_scale(g, ir_mul(g, mix->size[0], mix->size[1]),
                          1 / (double)(mix->extent[0] * mix->extent[1]));
    return mix->blend ? ir_add(g, mix->blend, area) : area;
}
