/* Adding up the rows that a resident launch's blocks have left, or a product's partial sums, in a
 * fused launch. */
#pragma once

#include "kernels/reduce.cuh"

/* The sum of a buffer's first `live` rows, where R reduces [1, 1, COUNT] over them, with the
 * threads of reduce.cuh and no splits. `element` is most often the optimizer, whose state is
 * preloaded before the wait for the launch that makes the rows. */
template <class R, class T, class Preload, class Wait, class Element>
DEVICE void sum_rows(unsigned thread, int live, const T *rows, Preload preload, Wait wait,
                     Element element)
{
    /* With a DOWN of 1 a thread finishes all its lanes, and else one column of its block's. */
    auto preloaded = preload(
        R::DOWN == 1 ? min(thread * R::LANES, R::INNER - R::LANES)
                     : min(thread / R::TEAM * R::WIDTH + threadIdx.x % R::WIDTH, R::INNER - 1));
    wait();
    reduce<R>(
        thread, live,
        [&](unsigned row, unsigned i, Lanes<R::LANES> *values) {
            *values = load<R::LANES>(rows + row * R::INNER + i);
        },
        [&](unsigned, unsigned i, auto *sums) { element(0, i, sums, preloaded); });
}
