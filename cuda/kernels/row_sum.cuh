#pragma once

#include "kernels/reduce.cuh"

/* The sum of a buffer's first `live` rows, where R reduces [1, 1, COUNT] over them. `element` is
 * most often the optimizer. `hold(i)` loads its state, before `wait()` for the launch that makes
 * the rows. */
template <class R, class T, class Hold, class Wait, class Element>
DEVICE void sum_rows(unsigned thread, int live, const T *rows, Hold hold, Wait wait,
                     Element element)
{
    /* A team of one thread finishes all its lanes, and a block's threads one column each. */
    auto held = hold(R::DOWN == 1
                         ? min(thread * R::LANES, R::INNER - R::LANES)
                         : min(thread / R::TEAM * R::WIDTH + threadIdx.x % R::WIDTH, R::INNER - 1));
    wait();
    reduce<R>(
        thread, live,
        [&](unsigned row, unsigned i, Lanes<R::LANES> *values) {
            *values = load<R::LANES>(rows + row * R::INNER + i);
        },
        [&](unsigned, unsigned i, auto *sums) { element(0, i, sums, held); });
}
