/* cuDNN accepts our descriptors, and has an engine for them. It can say so with no GPU, given a
 * description of one. */
#include "library/conv.h"
#include "library/product.h"
#include "support/random_graphs.h"

#include <string.h>

/* With no driver, cublasLtCreate fails inside cuDNN and leaks. LeakSanitizer looks for this. */
const char *leak_suppressions(void) __asm__("__lsan_default_suppressions");
const char *leak_suppressions(void)
{
    return "leak:cublasLtCreate";
}

#if CUDNN_VERSION >= 90800
static const char h100[] =
    "{\"deviceVer\":900,\"multiProcessorCount\":132,\"warpSize\":32,\"maxSharedMemoryPerBlock\":"
    "49152,"
    "\"maxSharedMemoryPerBlockOptin\":232448,\"reservedSharedMemoryPerBlock\":1024,"
    "\"maxRegistersPerSM\":65536,\"regsPerBlock\":65536,\"maxCtasPerSM\":32,\"maxThreadsPerBlock\":"
    "1024,"
    "\"maxThreadsPerSM\":2048,\"maxBlockSize\":[1024,1024,64],\"maxGridSize\":[2147483647,65535,"
    "65535],"
    "\"totalGlobalMem\":85017624576,\"l2CacheSize\":52428800,\"smClockRateKHz\":1980000,"
    "\"memoryBusWidth\":5120,\"smCountOrigin\":0,\"oversizedSharedMemoryPerBlock\":0,"
    "\"memClockRateKHz\":2619000,\"supportCoopLaunch\":1,\"pciDeviceId\":0,\"isTccDriver\":0,"
    "\"cudaDeviceId\":0,\"driverVer\":13000,\"deviceName\":\"H100\"}";

static Descriptor describe_h100(const Cudnn *cudnn)
{
    Descriptor device = NULL;
    if (cudnn->cudnnBackendCreateDescriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &device) ||
        cudnn->cudnnBackendSetAttribute(device, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
                                        CUDNN_TYPE_CHAR, (int64_t)strlen(h100), h100) ||
        cudnn->cudnnBackendFinalize(device))
        test_skip("cuDNN %s does not take this description of a GPU", cudnn->version);
    return device;
}
#else
static Descriptor describe_h100(const Cudnn *cudnn)
{
    (void)cudnn;
    test_skip("planning with no GPU needs the headers of cuDNN 9.8 or later");
}
#endif

static void check_builds(ConvContext context, const Problem *problem)
{
    Error error;
    LibraryCall *call = NULL;
    CHECK_OK(conv_open(context, problem, &call, &error), error);
    int first = call->count;
    call->ops->add_reserves(call);
    CHECK(call->count > first);
    bool built = false;
    for (int index = 0; !built && index < call->count; index++)
        built = call->ops->select(call, index, &error);
    CHECK_OK(built, error);
    CHECK_CONTAINS(call->kernel.name, "engine ");
    call->ops->free(call);
}

TEST(random_convolutions_have_deterministic_engines)
{
    Cudnn cudnn = {0};
    Nvrtc nvrtc = {0};
    Error error;
    /* cuDNN would load and unload NVRTC, which leaks each time, unless it is held open. */
    if (!nvrtc_open(arena, &nvrtc, &error) || !cudnn_open(arena, &cudnn, &error))
        test_skip("%s", error.message);
    Descriptor device = describe_h100(&cudnn);
    int checked = 0;
    for (int seed = 0; seed < 12; seed++) {
        Trial trial = random_model_trial(arena, (uint64_t)seed);
        Target target = target_typical_gpu((Precision)(seed % 3), ENGINE_LIBRARY);
        Plan plan;
        CHECK_OK(
            plan_compile(arena, trial.graph, target, (int)trial.cursor.batch_size, &plan, &error),
            error);
        VEC_EACH (step, plan.steps) {
            if (step->kind != STEP_PRODUCT || step->product.op != OP_CONV)
                continue;
            test_context("%s of %s in %s", contraction_name(OP_CONV, step->product.gives),
                         trial.label, precision_name(target.precision));
            Problem problem = product_problem(&plan, &step->product, &(LibraryProduct){0});
            check_builds((ConvContext){&cudnn, arena, target.precision, .device = device},
                         &problem);
            checked++;
        }
    }
    CHECK(checked >= 12);
    cudnn.cudnnBackendDestroyDescriptor(device);
}
