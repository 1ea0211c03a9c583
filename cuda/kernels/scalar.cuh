/* The scalar ops, as generated code calls them. */
#pragma once

#include "kernels/lanes.cuh"

#define SCALAR_OP(id, name, arity, formula)                                                        \
    template <class = void> DEVICE float op_##name(float a, float b = 0, float c = 0)              \
    {                                                                                              \
        return formula;                                                                            \
    }
#include "ir/scalar_ops.def"
#undef SCALAR_OP

/* The same results in one instruction. Being no templates, these win the overload. */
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

/* These two are within 5e-7 of the truth, which near zero is many units of the last place. */
DEVICE float quick_tanh(float a)
{
    return 2 * quick_sigmoid(2 * a) - 1;
}

/* Abramowitz and Stegun's formula 7.1.26. */
DEVICE float quick_erf(float a)
{
    float t = quick_inverse(1 + 0.3275911F * fabsf(a));
    float series = 0.254829592F + t * (-0.284496736F +
                                       t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F)));
    return copysignf(1 - series * t * quick_exp(-a * a), a);
}

/* Keeps the compiler from putting off a computation until its use. */
DEVICE float right_here(float a)
{
    asm volatile("" : "+f"(a));
    return a;
}

DEVICE float narrow(float a)
{
    bf16 stored;
    store(&stored, Lanes<1>{{a}});
    return load<1>(&stored)[0];
}
