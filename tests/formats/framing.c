#include "formats/framing.h"

#include "base/numbers.h"
#include "support/test.h"

TEST(a_picture_is_resized_and_cropped_as_torchvision_does)
{
    /* Recorded from Pillow, which resized 7 by 11 to 5 by 7, and to 9 by 14. */
    static const struct {
        Framing framing;
        uint8_t wanted[3 * 4];
    } cases[] = {
        {{5, INTERPOLATION_BICUBIC}, {108, 136, 75, 147, 114, 126, 138, 154, 177, 116, 144, 102}},
        {{9, INTERPOLATION_AUTO}, {164, 193, 144, 53, 82, 111, 141, 170, 199, 108, 59, 88}},
    };
    uint8_t pixels[7 * 11];
    for (int i = 0; i < COUNT_OF(pixels); i++)
        pixels[i] = (uint8_t)(i * 37);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        uint8_t found[3 * 4][3];
        Error error;
        CHECK_OK(framing_convert("test", cases[i].framing, (Raster){7, 11, 1, .pixels = pixels},
                                 (Raster){3, 4, 3, .pixels = found}, &error),
                 error);
        for (int at = 0; at < COUNT_OF(found); at++)
            CHECK_INT(found[at][2], cases[i].wanted[at]);
    }
}

TEST(a_picture_always_fills_its_frame)
{
    Placement place =
        framing_place((Framing){.shorter_side = 4}, (Raster){.height = 30, .width = 10},
                      (Raster){.height = 4, .width = 8});
    CHECK_INT(place.resized[1], 8);
    CHECK_INT(place.start[1], 0);
    CHECK_INT(place.resized[0], 24);
    CHECK_INT(place.start[0], 10);
}
