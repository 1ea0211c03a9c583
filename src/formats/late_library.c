#include "formats/late_library.h"

#include <dlfcn.h>
#include <string.h>

bool late_library_open(const char *file, const char *purpose, const char *const *names,
                       void *functions, Error *error)
{
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; names[i]; i++) {
        void *function = library ? dlsym(library, names[i]) : NULL;
        if (!function)
            return error_set(error, STATUS_SYSTEM, "%s need %s, so install its package: %s",
                             purpose, file, dlerror());
        memcpy((char *)functions + i * sizeof function, &function, sizeof function);
    }
    return true;
}
