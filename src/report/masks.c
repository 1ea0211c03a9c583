/* The section on a model that gives each pixel a class. */
#include "report/pictures.h"
#include "report/sections.h"

#include <inttypes.h>
#include <math.h>

enum { LARGEST_SIDE = 256, MOST_LISTED_CLASSES = 40 };

typedef struct {
    uint8_t levels[3];
} Colour;

/* Class 0, which is often the background, is grey, and void is black. The others' hues are a golden
 * angle apart, so that however many there are, neighbours differ. */
static Colour colour_of(const Classes *classes, int class)
{
    if (class < 0 || class >= classes->count)
        return (Colour){{0, 0, 0}};
    if (class == 0)
        return (Colour){{190, 196, 206}};
    double hue = 0.6 + 0.381966 * (class - 1);
    double light = (class - 1) / 4 % 2 ? 180 : 130;
    Colour colour;
    for (int i = 0; i < 3; i++)
        colour.levels[i] = (uint8_t)fmin(255, light + 105 * cos(2 * M_PI * (hue - i / 3.0)));
    return colour;
}

/* The predicted mask, or for NULL the sample's own. It shrinks without blending. */
static bool put_mask(Text *page, const Findings *findings, int64_t sample, const int *predicted,
                     Error *error)
{
    const Field *target = findings->target;
    Image image = picture_size(target, 3, LARGEST_SIDE);
    if (!image_allocate(page->arena, target->name, &image, error))
        return false;
    Colour *out = (Colour *)image.pixels;
    for (int64_t y = 0; y < image.height; y++) {
        for (int64_t x = 0; x < image.width; x++) {
            int64_t pixel = y * target->dim[0] / image.height * target->dim[1] +
                            x * target->dim[1] / image.width;
            int class = predicted ? predicted[pixel]
                                  : (int)field_stored(target, findings->actual,
                                                      sample * field_size(target) + pixel);
            *out++ = colour_of(&target->classes, class);
        }
    }
    return picture_put(page, image, predicted ? "predicted mask" : "actual mask", error);
}

static bool put_example(Text *page, const Findings *findings, const MaskExample *example,
                        Error *error)
{
    text_puts(page, "<figure class='card'><div>");
    if (!picture_put_sample(page, findings, example->sample, LARGEST_SIDE, error) ||
        !put_mask(page, findings, example->sample, NULL, error) ||
        !put_mask(page, findings, example->sample, example->predicted, error))
        return false;
    text_printf(page,
                "</div><figcaption><small>#%" PRId64 " &middot; %s of pixels right</small>"
                "</figcaption></figure>\n",
                example->sample, html_percent(page, example->accuracy));
    return true;
}

static void put_class_list(Text *page, const Findings *findings)
{
    const Classes *classes = &findings->target->classes;
    text_puts(page, "<div class='card'><table class='per-class thirds'>");
    if (classes->count > MOST_LISTED_CLASSES)
        text_printf(page, "<caption>The first %d classes, of %s.</caption>", MOST_LISTED_CLASSES,
                    format_count(page->arena, classes->count));
    text_puts(page, "<thead><tr><th class='left'>class</th><th>pixels</th><th>IoU</th>"
                    "<th>precision</th><th>recall</th></tr></thead>\n");
    for (int class = 0; class < min64(classes->count, MOST_LISTED_CLASSES); class ++) {
        ClassCounts counts = findings->masks.counts[class];
        int64_t either = counts.actual + counts.predicted - counts.correct;
        Colour colour = colour_of(classes, class);
        text_printf(page,
                    "<tr><th class='left'><i class='swatch' style='color:#%02x%02x%02x'></i>%s</th>"
                    "<td>%s</td>",
                    colour.levels[0], colour.levels[1], colour.levels[2],
                    html_text(page, classes_name(page->arena, classes, class)),
                    format_count(page->arena, counts.actual));
        html_put_share(page, either ? (double)counts.correct / (double)either : NAN);
        html_put_share(page, class_precision(counts));
        html_put_share(page, class_recall(counts));
        text_puts(page, "</tr>\n");
    }
    text_puts(page, "</table></div>\n");
}

bool section_masks(Text *page, const Findings *findings, Error *error)
{
    if (!findings->masks.counts)
        return true;
    text_printf(page,
                "<section><h2>Masks <small>picture, actual and predicted, from the best to the "
                "worst of %s; void is black</small></h2><div class='masks'>\n",
                findings_scope(page, findings));
    VEC_EACH (example, findings->masks.examples)
        if (!put_example(page, findings, example, error))
            return false;
    text_puts(page, "</div>");
    put_class_list(page, findings);
    text_puts(page, "</section>\n");
    return true;
}
