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

DEVICE float quick_sigmoid(float a)
{
    a *= -1.44269504F;
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(a));
    a += 1;
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(a));
    return a;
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
