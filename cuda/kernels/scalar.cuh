/* The scalar ops, as generated code calls them. Those of one operand also have a form that is not
 * inlined. */
#pragma once

#include "kernels/lanes.cuh"

#define SCALAR_OP(id, name, arity, formula)                                                        \
    template <class = void> DEVICE float op_##name(float a, float b = 0, float c = 0)              \
    {                                                                                              \
        return formula;                                                                            \
    }                                                                                              \
    template <class = void> static __device__ __noinline__ float called_##name(float a)            \
    {                                                                                              \
        return op_##name(a);                                                                       \
    }
#include "ir/scalar_ops.def"
#undef SCALAR_OP

/* The same results in one instruction. These are not templates, and so win the overload. */
#if __CUDA_ARCH__ >= 800
DEVICE float op_max(float a, float b)
{
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

DEVICE float op_relu(float a)
{
    return op_max(a, 0);
}
#endif

/* Within 2 units of the last place, over the whole range. */
DEVICE float quick_div(float a, float b)
{
    asm("div.full.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

DEVICE float quick_sqrt(float a)
{
    asm("sqrt.approx.f32 %0, %0;" : "+f"(a));
    return a;
}

constexpr float LOG2_E = 1.44269504F;

DEVICE float quick_exp2(float a)
{
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(a));
    return a;
}

DEVICE float quick_exp(float a)
{
    return quick_exp2(a * LOG2_E);
}

DEVICE float quick_inverse(float a)
{
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(a));
    return a;
}

DEVICE float quick_sigmoid(float a)
{
    return quick_inverse(1 + quick_exp(-a));
}

/* These two are within 1e-6 of the truth, which near zero is many units of the last place. */
DEVICE float quick_tanh(float a)
{
    return 2 * quick_sigmoid(2 * a) - 1;
}

/* The polynomial is a minimax fit of log2(erfc(x)) / x, which goes on falling for large x. */
DEVICE float quick_erf(float a)
{
    float x = fabsf(a);
    float slope =
        -1.62788904F +
        x * (-0.918509364F + x * (-0.148665622F + x * (0.0295900404F - x * 0.00294415723F)));
    return copysignf(1 - quick_exp2(x * slope), a);
}

/* Keeps the compiler from putting off a computation until its use. */
DEVICE float right_here(float a)
{
    asm volatile("" : "+f"(a));
    return a;
}

/* The value rounded to bf16. It is converted as the upper half of a pair, which is a float as it
 * stands. A lone conversion would need a shift, and would queue up with exp2 and the other special
 * functions, which run at an eighth of the usual rate. */
DEVICE float narrow(float a)
{
    uint32_t pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(a), "f"(0.0F));
    return __uint_as_float(pair);
}
