#include "data/images/masks.h"

#include "data/images/mask_values.h"
#include "data/shapes.h"

static bool is_all_images(const FieldLoad *load)
{
    VEC_EACH (source, load->sources)
        if ((*source)->kind != SOURCE_IMAGES)
            return false;
    return load->sources.count > 0;
}

/* A field that is not known to be labels, but is in a folder of masks or is the target of bce. */
static bool may_be_masks(const DataContext *cx, const FieldLoad *load)
{
    const FieldSpec *options = load->options;
    bool is_scaled = options->scale != 0 || options->mean.count || options->std.count ||
                     options->standardize || options->invert;
    bool is_suggested =
        load->sources.items[0]->are_masks || names_contain(cx->request->chances, load->field->name);
    /* The second image of a pair may be a drawing, which looks like a mask. */
    bool is_picture = names_contain(cx->request->images, load->field->name) ||
                      (options->shape.count == 3 && options->shape.items[2] > 1);
    bool is_input = load_is(load, "x") || (is_picture && !load_is(load, "y"));
    return !load->trained && !is_input && !is_scaled && is_suggested;
}

/* Smooth greys are kept as they are, as the target of a matting or a denoising network. */
static bool turn_out_masks(const DataContext *cx, const FieldLoad *load, const MaskValues *found)
{
    if (!load->sources.items[0]->are_masks)
        return found->values.count == 2 && !found->crowded;
    return found->is_blurred ? found->has_jpeg || cx->request->is_for_draft
                             : !found->crowded && !found->has_jpeg;
}

/* As the config states, or else as the pictures are. */
static bool settle_shape(const DataContext *cx, FieldLoad *load, const FieldLoad *x, Extent usual)
{
    Field *field = load->field;
    field->file_size[0] = usual.height;
    field->file_size[1] = usual.width;
    if (load->options->shape.count)
        return shape_take_stated(cx, load);
    Extent extent = extent_limit(cx, usual);
    if (x && x->files.height)
        extent = (Extent){x->files.height, x->files.width};
    if (load->options->transpose)
        extent = (Extent){extent.width, extent.height};
    if (x && x->options->shape.count >= 2)
        extent = (Extent){(int)x->options->shape.items[0], (int)x->options->shape.items[1]};
    field->rank = 2;
    field->dim[0] = extent.height;
    field->dim[1] = extent.width;
    return true;
}

static bool encode_source(const DataContext *cx, const FieldLoad *load, Source *source,
                          const MaskCoding *coding)
{
    Text purpose = {.arena = cx->scratch};
    text_printf(&purpose, "masks %d %d %d %d %d %d", coding->extent.height, coding->extent.width,
                coding->framing.shorter_side, coding->bytes, coding->by_colour, coding->threshold);
    VEC_EACH (item, coding->classes)
        text_printf(&purpose, " %u=%d", item->value, item->index);
    Pass pass = {text_string(&purpose), mask_encode_file, coding, field_row_bytes(load->field),
                 .decodes = true};
    Arena fresh = {0};
    Array next = {.type = coding->bytes ? ELEMENT_U8 : ELEMENT_F32,
                  .rank = 3,
                  .dim = {source->array.dim[0], coding->extent.height, coding->extent.width},
                  .data = pass_run(cx, source, &pass, &fresh)};
    source->decoded = true;
    return source_replace(source, &fresh, next, next.data != NULL) &&
           shape_conform(cx, load, source);
}

/* A program that draws masks may not turn a photograph as its Exif data says. */
static bool check_upright(const DataContext *cx, const FieldLoad *x, const FieldLoad *load,
                          const MaskValues *found)
{
    for (int s = 0; x && x->sources.count == load->sources.count && s < x->sources.count; s++) {
        const Source *pictures = x->sources.items[s];
        const Source *masks = load->sources.items[s];
        if (pictures->kind != SOURCE_IMAGES || pictures->array.dim[0] != masks->array.dim[0])
            continue;
        const PictureHeader *headers = pictures_measure(cx, pictures);
        if (!headers)
            return false;
        for (int64_t i = 0; i < masks->array.dim[0]; i++) {
            Extent picture = headers[i].extent;
            Extent mask = found->surveys[s][i].extent;
            if (mask.height != mask.width && mask.height == picture.width &&
                mask.width == picture.height)
                return context_fail(cx,
                                    "%s is %d by %d, but its image %s is %d by %d; if that was "
                                    "turned by its Exif data, set data.images.exif=none",
                                    masks->strings[i], mask.width, mask.height,
                                    pictures->strings[i], picture.width, picture.height);
        }
    }
    return true;
}

static bool encode_field(const DataContext *cx, FieldLoad *load, const FieldLoad *x)
{
    Field *field = load->field;
    MaskValues found;
    if (!mask_values_find(cx, load, &found))
        return false;
    if (!load->categorical && !turn_out_masks(cx, load, &found))
        return pictures_survey(cx, load);
    load->categorical = true;
    field->scale = 1;
    bool turns = load->options->transpose;
    if (!load->trained && ((!turns && !check_upright(cx, x, load, &found)) ||
                           !settle_shape(cx, load, x, found.usual)))
        return false;
    if (field->rank != 2 && (field->rank != 3 || field->dim[2] != 1))
        return context_fail(cx,
                            "%s holds images, but %s is labels of shape %s, not [height, width]",
                            load->sources.items[0]->name, field->name,
                            dims_text(cx->scratch, field->dim, field->rank));
    MaskCoding coding = {.extent = {(int)field->dim[turns], (int)field->dim[!turns]},
                         .framing = pictures_framing(cx, load)};
    if (!mask_values_classify(cx, load, &found, &coding))
        return false;
    VEC_EACH (source, load->sources)
        if (!encode_source(cx, load, *source, &coding))
            return false;
    load->is_encoded = true;
    return load_join(cx, load);
}

/* x is the first field, so its size is known when its masks need it. */
bool masks_encode(const DataContext *cx, FieldLoads loads)
{
    VEC_EACH (load, loads) {
        bool is_candidate = is_all_images(load) && (load->categorical || may_be_masks(cx, load));
        if (!(is_candidate ? encode_field(cx, load, loads_find(loads, "x"))
                           : pictures_survey(cx, load)))
            return false;
    }
    return true;
}
