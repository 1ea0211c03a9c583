#pragma once

#include "kernels/reduce.cuh"

/* The sum of a buffer's first `live` rows, where R reduces [1, 1, COUNT] over them. `element` is
 * most often the optimizer. `hold(i)` loads its state, before `wait()` for the launch that makes
 * the rows. */
template <class R, class T, class Hold, class Wait, class Element>
DEVICE void sum_rows(unsigned thread, int live, const T *rows, Hold hold, Wait wait,
                     Element element)
{
    auto held = hold(min(thread / R::TEAM * R::WIDTH + threadIdx.x % R::WIDTH, R::INNER - 1));
    wait();
    reduce<R>(
        thread, live,
        [&](unsigned row, unsigned i, Lanes<R::LANES> *values) {
            *values = load<R::LANES>(rows + row * R::INNER + i);
        },
        [&](unsigned, unsigned i, Lanes<1> *sum) { element(0, i, sum, held); });
}
