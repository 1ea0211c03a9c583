#!/usr/bin/env python3
"""Prints the steady-state time of a workload's training step in JAX, as JSON.

A round of steps, each with its gather and optimizer, is one compiled `lax.scan`.
"""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax_models import MODELS, Model
from turns import Record, Turns, median_step_us, peer_parser
from workloads import MOMENTUM, WEIGHT_DECAY, WORKLOADS, Workload

Tree = Any


def make_optimizer(workload: Workload) -> optax.GradientTransformation:
    if workload.optimizer == "adam":
        return optax.adam(workload.lr)
    return optax.chain(
        optax.add_decayed_weights(WEIGHT_DECAY), optax.sgd(workload.lr, MOMENTUM, nesterov=True)
    )


def make_data(workload: Workload, key: Array) -> tuple[Array, ...]:
    """Images, labels, and for each step its rows and its key for dropout."""
    count = workload.steps * workload.batch
    return (
        jax.random.randint(key, (count, *workload.shape), 0, 256).astype(jnp.uint8),
        jax.random.randint(key, (count,), 0, 10),
        jax.random.permutation(key, count).reshape(workload.steps, workload.batch),
        jax.random.split(key, workload.steps),
    )


def time_us(program: Any, state: Tree, data: tuple[Array, ...], steps: int) -> float:
    def run_round() -> None:
        nonlocal state
        state = jax.block_until_ready(program(state, *data))

    return median_step_us(run_round, steps)


def measure(name: str, precision: str, turns: Turns) -> Record:
    workload = WORKLOADS[name]
    model = Model(MODELS[name], jnp.bfloat16 if precision == "bf16" else jnp.float32)
    optimizer = make_optimizer(workload)

    # Compiled, so that no layer runs, and so none is tuned, while other peers use the GPU.
    @jax.jit
    def start(key: Array) -> Tree:
        stats = model.init(key, jnp.zeros((workload.batch, *workload.shape)))
        params = stats.pop("params")
        return params, stats, optimizer.init(params)

    def run(unroll: int, state: Tree, images: Array, labels: Array, *batches: Array) -> Tree:
        def loss(params: Tree, stats: Tree, rows: Array, key: Array) -> tuple[Array, Tree]:
            variables, x = {"params": params, **stats}, images[rows] / 255
            out, stats = model.apply(variables, x, rngs={"dropout": key}, mutable=["batch_stats"])
            if name != "banana_hint":
                out = out.astype(jnp.float32)
                out = optax.softmax_cross_entropy_with_integer_labels(out, labels[rows])
            return out.mean(), stats

        def step(state: Tree, batch: tuple[Array, Array]) -> tuple[Tree, None]:
            params, stats, moments = state
            grads, stats = jax.grad(loss, has_aux=True)(params, stats, *batch)
            updates, moments = optimizer.update(grads, moments, params)
            return (optax.apply_updates(params, updates), stats, moments), None

        return jax.lax.scan(step, state, batches, unroll=unroll)[0]

    key = jax.random.key(0)
    state, data = jax.block_until_ready((start(key), make_data(workload, key)))
    first, *others = (
        jax.jit(run, static_argnums=0).lower(unroll, state, *data) for unroll in workload.unrolls
    )
    turns.enter("tune")
    programs = [first.compile()]
    # XLA remembers the kernels that it chose, and the other programs have the same layers.
    turns.enter("compile")
    programs += [lowered.compile() for lowered in others]
    turns.enter("measure")
    times = [time_us(program, state, data, workload.steps) for program in programs]
    return {
        "step_us": min(times),
        "unroll": workload.unrolls[times.index(min(times))],
        "parameters": sum(leaf.size for leaf in jax.tree.leaves(state[0])),
        "platform": jax.default_backend(),
        "version": jax.__version__,
    }


def main() -> None:
    args = peer_parser(__doc__).parse_args()
    turns = Turns(args.turns)
    turns.send(measure(args.workload, args.precision or WORKLOADS[args.workload].precision, turns))


if __name__ == "__main__":
    main()
