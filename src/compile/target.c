#include "compile/target.h"

#include "compile/gpu/geometry.h"

#include <math.h>

Target target_cpu(void)
{
    return (Target){.precision = PRECISION_FP32, .engine = ENGINE_LIBRARY};
}

Target target_typical_gpu(Precision precision, Engine engine)
{
    return (Target){precision, engine, .architecture = 90, .processors = 132,
                    .shared_bytes = 227 << 10};
}

/* From the dense rates that NVIDIA publishes, with sums in fp32. Among the smaller chips of one
 * generation, GeForce cards have half the rate of the rest, so all get a figure in between. */
static double tensor_lag(int architecture)
{
    if (architecture == 90 || architecture / 10 == 10)
        return 0;
    return architecture == 80 ? 0.5 : 2;
}

/* The lag is rounded to a half, so that cards of one model, whose clocks differ a little, get the
 * same plans. */
void target_set_rates(Target *target, double clock_hertz, double memory_bytes_per_second)
{
    const double h100_bytes_per_cycle = 3.35e12 / 132 / 1.98e9;
    double bytes_per_cycle = memory_bytes_per_second / target->processors / clock_hertz;
    target->memory_lag =
        isnormal(bytes_per_cycle) ? round(2 * log2(h100_bytes_per_cycle / bytes_per_cycle)) / 2 : 0;
    target->tensor_lag = tensor_lag(target->architecture);
}

int target_operand_bytes(const Target *target)
{
    return target->precision == PRECISION_BF16 ? 2 : 4;
}

int target_chunk_elements(const Target *target)
{
    return ACCESS_BYTES / target_operand_bytes(target);
}

const char *target_operand_type(const Target *target)
{
    return target->precision == PRECISION_BF16 ? "bf16" : "float";
}

bool target_overlaps_launches(const Target *target)
{
    return target->architecture >= 90;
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
