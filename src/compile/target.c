#include "compile/target.h"

Target target_cpu(void)
{
    return (Target){.precision = PRECISION_FP32, .engine = ENGINE_LIBRARY};
}

Target target_typical_gpu(Precision precision, Engine engine)
{
    return (Target){precision, engine, .architecture = 90, .processors = 132,
                    .shared_bytes = 227 << 10};
}

bool target_has_warpgroups(const Target *target)
{
    return target->architecture == 90;
}

const char *precision_name(Precision precision)
{
    static const char *const names[] = {
        [PRECISION_FP32] = "fp32", [PRECISION_TF32] = "tf32", [PRECISION_BF16] = "bf16"};
    return names[precision];
}

const char *engine_name(Engine engine)
{
    static const char *const names[] = {
        [ENGINE_AUTO] = "auto", [ENGINE_LIBRARY] = "library", [ENGINE_RESIDENT] = "resident"};
    return names[engine];
}
