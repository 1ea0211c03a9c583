#include "base/numbers.h"
#include "formats/codecs/codec.h"

#include <gif_lib.h>
#include <string.h>

static int on_read(GifFileType *gif, GifByteType *out, int size)
{
    return (int)bytes_take(gif->UserData, out, (size_t)size);
}

static bool refuse(const Decoding *decoding, int code)
{
    const char *cause = code == D_GIF_ERR_READ_FAILED ? "it is truncated" : GifErrorString(code);
    return decoding_refuse(decoding, "GIF", cause ? cause : "it has no picture");
}

/* Reads on to the first frame's pixels, noting which colour is transparent. */
static bool find_frame(GifFileType *gif, GraphicsControlBlock *control)
{
    GifRecordType record = UNDEFINED_RECORD_TYPE;
    while (DGifGetRecordType(gif, &record) == GIF_OK && record == EXTENSION_RECORD_TYPE) {
        int code = 0;
        GifByteType *block = NULL;
        if (DGifGetExtension(gif, &code, &block) != GIF_OK)
            return false;
        if (code == GRAPHICS_EXT_FUNC_CODE && block)
            DGifExtensionToGCB(block[0], block + 1, control);
        while (block)
            if (DGifGetExtensionNext(gif, &block) != GIF_OK)
                return false;
    }
    return !gif->Error && record == IMAGE_DESC_RECORD_TYPE && DGifGetImageDesc(gif) == GIF_OK;
}

static bool read_rows(GifFileType *gif, Raster canvas)
{
    /* The first row and the step of each pass: one for a plain frame, and four if interlaced. */
    static const int passes[][2] = {{0, 1}, {0, 8}, {4, 8}, {2, 4}, {1, 2}};
    const GifImageDesc *frame = &gif->Image;
    uint8_t *corner = (uint8_t *)canvas.pixels + (int64_t)frame->Top * canvas.width + frame->Left;
    for (int pass = frame->Interlace; pass < (frame->Interlace ? 5 : 1); pass++)
        for (int64_t y = passes[pass][0]; y < frame->Height; y += passes[pass][1])
            if (DGifGetLine(gif, corner + y * canvas.width, frame->Width) != GIF_OK)
                return false;
    return true;
}

static bool read_first_frame(Decoding *decoding, GifFileType *gif)
{
    GraphicsControlBlock control = {.TransparentColor = NO_TRANSPARENT_COLOR};
    if (!find_frame(gif, &control))
        return refuse(decoding, gif->Error);
    const GifImageDesc *frame = &gif->Image;
    const ColorMapObject *map = frame->ColorMap ? frame->ColorMap : gif->SColorMap;
    if (!map || frame->Width < 1)
        return refuse(decoding, map ? 0 : D_GIF_ERR_NO_COLOR_MAP);
    Colour *palette = decoding_palette(decoding);
    for (int i = 0; i < map->ColorCount; i++)
        palette[i] = (Colour){map->Colors[i].Red, map->Colors[i].Green, map->Colors[i].Blue, 255};
    bool clear = control.TransparentColor != NO_TRANSPARENT_COLOR;
    if (clear)
        palette[control.TransparentColor].alpha = 0;

    /* The frame may cover only a part of the canvas, or stick out of it. */
    Raster *canvas = &decoding->raster;
    *canvas = (Raster){.height = (int)max64(gif->SHeight, frame->Top + frame->Height),
                       .width = (int)max64(gif->SWidth, frame->Left + frame->Width),
                       .channels = 1};
    if (!decoding_allocate(decoding))
        return false;
    if (decoding->measures)
        return true;
    memset(canvas->pixels, clear ? control.TransparentColor : gif->SBackGroundColor,
           (size_t)raster_bytes(*canvas));
    return read_rows(gif, *canvas) || refuse(decoding, gif->Error);
}

bool gif_decode(Decoding *decoding)
{
    Bytes left = decoding->bytes;
    int code = 0;
    GifFileType *gif = DGifOpen(&left, on_read, &code);
    if (!gif)
        return refuse(decoding, code);
    bool ok = read_first_frame(decoding, gif);
    DGifCloseFile(gif, &code);
    return ok;
}
