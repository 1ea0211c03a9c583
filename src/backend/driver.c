#include "backend/driver.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

bool nvidia_driver_is_present(void)
{
    /* A container that was given no GPU lacks the library, but sees the host's kernel module. */
    if (access("/proc/driver/nvidia/version", F_OK) == 0)
        return true;
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    void *symbol = library ? dlsym(library, "cuDriverGetVersion") : NULL;
    int (*get_version)(int *version) = NULL;
    memcpy(&get_version, &symbol, sizeof symbol);
    int version = 0;
    /* The toolkit's stub, which is only for linking, fails every call. */
    return get_version && get_version(&version) == 0 && version > 0;
}
