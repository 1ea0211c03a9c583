#include "train/run_log.h"
#include "base/file.h"
#include "base/numbers.h"
#include "support/test.h"

#include <string.h>

#define AT(step) "{\"step\":" #step "}\n"
#define END(step, reason) "{\"step\":" #step ",\"reason\":\"" reason "\"}\n"

TEST(a_log_is_cut_back_to_its_checkpoint)
{
    static const struct {
        const char *why, *before;
        int step;
        const char *after;
        bool ended;
    } cases[] = {
        {"later steps will be done again", AT(1) AT(2) AT(3), 2, AT(1) AT(2), false},
        {"a checkpoint's event comes late", AT(2) AT(3) AT(2), 2, AT(2) AT(2), false},
        {"a kill tears the last line", AT(1) "{\"st", 2, AT(1), false},
        {"or takes only its newline", AT(1) "{\"step\":2}", 2, AT(1), false},
        {"a fresh start keeps nothing", AT(0) AT(1), 0, "", false},
        {"a finished run is not logged twice", END(2, "epochs"), 2, END(2, "epochs"), true},
        {"a signal does not finish it", END(2, "signal"), 2, END(2, "signal"), false},
        {"it has been extended since", END(1, "steps") AT(2), 2, END(1, "steps") AT(2), false},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        const char *path = test_file(arena, "log", cases[i].before, strlen(cases[i].before));
        RunLog log;
        Bytes bytes = {0};
        Error error;
        CHECK_OK(run_log_open(&log, path, cases[i].step, &error) &&
                     run_log_append(&log, "next", &error) && run_log_close(&log, &error) &&
                     file_read(arena, path, FILE_NO_LIMIT, &bytes, &error),
                 error);
        CHECK_STRING((const char *)bytes.data, arena_format(arena, "%snext\n", cases[i].after));
        CHECK_INT(log.ended, cases[i].ended);
    }
}
