/* A resident block's dense layers without tensor cores, as reductions whose terms are products. The
 * threads and the workspace are those of reduce.cuh. */
#pragma once

#include "kernels/reduce.cuh"

/* y = x w^T, where R reduces [positions * OUT, IN, 1] in each row. */
template <class R, int IN, int OUT, class T, class Element>
DEVICE void dense_forward(unsigned thread, const T *x, const T *w, Element element,
                          void *workspace = nullptr)
{
    auto terms = [&](unsigned row, unsigned i, Lanes<R::LANES> *products) {
        unsigned position = (R::ROWS > 1 ? row * (R::OUTER / OUT) : 0) + i / (IN * OUT);
        Lanes<R::LANES> inputs = load<R::LANES>(x + position * IN + i % IN);
        Lanes<R::LANES> weights = load<R::LANES>(w + (R::OUTER > OUT ? i % (IN * OUT) : i));
#pragma unroll
        for (int l = 0; l < R::LANES; l++)
            (*products)[l] = inputs[l] * weights[l];
    };
    reduce<R>(thread, 1, terms, element, 0, workspace);
}

/* dx = dy w, where R reduces [positions, OUT, IN] in each row. With an IN of 1, R has one lane. */
template <class R, int IN, int OUT, class T, class Element>
DEVICE void dense_backward(unsigned thread, const T *dy, const T *w, Element element,
                           void *workspace = nullptr)
{
    auto terms = [&](unsigned row, unsigned i, Lanes<R::LANES> *products) {
        float gradient = load<1>(dy + (R::ROWS > 1 ? row * R::OUTER * OUT : 0) + i / IN)[0];
        Lanes<R::LANES> weights = load<R::LANES>(w + (R::OUTER > 1 ? i % (IN * OUT) : i));
#pragma unroll
        for (int l = 0; l < R::LANES; l++)
            (*products)[l] = gradient * weights[l];
    };
    reduce<R>(thread, 1, terms, element, 0, workspace);
}
