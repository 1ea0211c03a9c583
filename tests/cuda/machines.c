/* Machines unlike the usual one. */
#include "cuda/mock_gpu.h"
#include "support/test.h"

enum { DRIVER_SAYS_FREE = 1 << 20 };

static bool is_integrated;

static CUresult get_attribute(int *value, CUdevice_attribute which, CUdevice device)
{
    (void)device;
    *value = which == CU_DEVICE_ATTRIBUTE_INTEGRATED && is_integrated;
    return CUDA_SUCCESS;
}

static CUresult get_memory(size_t *free, size_t *total)
{
    *free = DRIVER_SAYS_FREE;
    *total = 8 * DRIVER_SAYS_FREE;
    return CUDA_SUCCESS;
}

TEST(a_gpu_that_shares_the_hosts_memory_can_have_the_page_cache)
{
    Gpu gpu = mock_gpu_open(PRECISION_FP32);
    gpu.cu.cuDeviceGetAttribute = get_attribute;
    gpu.cu.cuMemGetInfo = get_memory;
    int64_t bytes = 0;
    Error error;
    CHECK_OK(gpu_free_bytes(&gpu, &bytes, &error), error);
    CHECK_INT(bytes, DRIVER_SAYS_FREE);
    is_integrated = true;
    CHECK_OK(gpu_free_bytes(&gpu, &bytes, &error), error);
    CHECK_INT(bytes, 8 * DRIVER_SAYS_FREE);
}

TEST(a_cudnn_that_has_dropped_the_card_is_named_with_the_remedy)
{
    Gpu gpu = mock_gpu_open(PRECISION_FP32);
    gpu.target.architecture = 70;
    gpu.cudnn = (Cudnn){"9.11.0", .number = 91100};
    Error error;
    CHECK(!gpu_need_cudnn(&gpu, &error));
    CHECK_CONTAINS(error.message, "(sm_70); install cuDNN 9.10 or earlier");
}

TEST(a_failure_on_a_card_newer_than_the_toolkit_names_the_remedy)
{
    Gpu gpu = mock_gpu_open(PRECISION_FP32);
    gpu.nvrtc = (Nvrtc){"12.4", (int[]){80, 90}, .architecture_count = 2};
    Error error = {STATUS_SYSTEM, "no kernel"};
    gpu_blame_toolkit(&gpu, &error);
    CHECK_STRING(error.message, "no kernel");
    gpu.target.architecture = 120;
    gpu_blame_toolkit(&gpu, &error);
    CHECK_CONTAINS(error.message, "(sm_120) is newer than CUDA 12.4; install a newer toolkit");
    CHECK_CONTAINS(error.message, "no kernel");
}
