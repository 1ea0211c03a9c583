#include "formats/codecs/codec.h"

#include <string.h>
#include <webp/demux.h>

static bool refuse(const Decoding *decoding)
{
    return decoding_refuse(decoding, "WebP", "it is truncated or damaged");
}

static bool read_header(Decoding *decoding, const WebPData *data)
{
    WebPDemuxer *file = WebPDemux(data);
    if (!file)
        return refuse(decoding);
    decoding->raster = (Raster){.height = (int)WebPDemuxGetI(file, WEBP_FF_CANVAS_HEIGHT),
                                .width = (int)WebPDemuxGetI(file, WEBP_FF_CANVAS_WIDTH),
                                .channels = 4};
    decoding->alpha = true;
    WebPChunkIterator exif;
    if (WebPDemuxGetChunk(file, "EXIF", 1, &exif))
        decoding_read_exif(decoding, (Bytes){exif.chunk.bytes, exif.chunk.size});
    WebPDemuxReleaseChunkIterator(&exif);
    WebPDemuxDelete(file);
    return decoding_allocate(decoding);
}

/* To the decoder of animations, a still picture is one of a single frame. */
bool webp_decode(Decoding *decoding)
{
    WebPData data = {decoding->bytes.data, decoding->bytes.size};
    if (!read_header(decoding, &data))
        return false;
    if (decoding->measures)
        return true;
    WebPAnimDecoder *frames = WebPAnimDecoderNew(&data, NULL);
    uint8_t *canvas = NULL;
    int time = 0;
    bool ok = frames && WebPAnimDecoderGetNext(frames, &canvas, &time);
    if (ok)
        memcpy(decoding->raster.pixels, canvas, (size_t)raster_bytes(decoding->raster));
    WebPAnimDecoderDelete(frames);
    return ok || refuse(decoding);
}
