#!/usr/bin/env python3
"""Prints the steady-state time of a config's training step in JAX, as JSON.

A round of steps, each with its gather and optimizer, is one compiled `lax.scan`. It is compiled in
several ways, and the fastest counts.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax_flow import BananaHint
from jax_layers import Loss
from nets import Net, Record, load_net
from turns import BATCHES_OF_DATA, Turns, median_step_us, peer_parser

from model import Model

Tree = Any

# These make XLA put the whole scan, library calls included, into CUDA graphs.
WHOLE_GRAPH = {
    "xla_gpu_graph_min_graph_size": 1,
    "xla_gpu_enable_command_buffer": "FUSION,CUBLAS,CUBLASLT,CUDNN,CUSTOM_CALL,WHILE,CONDITIONAL",
}
ROUND_FLOPS = 1e12


def variants(net: Net) -> list[tuple[int, Record]]:
    """How far the scan is unrolled, and XLA's options. Unrolling pays only for a short step."""
    if net.is_small and net.name != "banana_hint":
        return [(1, WHOLE_GRAPH), (4, {}), (8, WHOLE_GRAPH)]
    return [(1, WHOLE_GRAPH), (1, {})]


def make_optimizer(options: Record) -> optax.GradientTransformation:
    kind, rate, decay = options["type"], options["lr"], options["weight_decay"]
    momentum = options["momentum"] or None
    parts = [optax.clip_by_global_norm(options["clip_norm"])] if options["clip_norm"] else []
    if decay and kind != "adamw":
        parts.append(optax.add_decayed_weights(decay))
    updates = {
        "sgd": optax.sgd(rate, momentum, options["nesterov"]),
        "adam": optax.adam(rate),
        "adamw": optax.adamw(rate, weight_decay=decay),
        "rmsprop": optax.rmsprop(rate, momentum=momentum),
    }
    return optax.chain(*parts, updates[kind])


def random_samples(field: Record, count: int, key: Array) -> Array:
    shape = (count, *field["shape"])
    if "classes" in field:
        return jax.random.randint(key, shape, 0, field["classes"])
    if len(shape) == 4:
        return jax.random.bits(key, shape, jnp.uint8)
    return jax.random.normal(key, shape)


def gather(data: Record, rows: Array) -> Record:
    return {name: x[rows] / 255 if x.dtype == jnp.uint8 else x[rows] for name, x in data.items()}


def make_run(net: Net, steps: int, device: str) -> tuple[Callable[..., Tree], Tree, Tree]:
    """Returns a function of the unrolling, the state and the inputs; and the last two."""
    model, count = Model(net), BATCHES_OF_DATA * net.batch
    dtype = jnp.bfloat16 if net.is_bf16 and device == "cuda" else jnp.float32
    module = BananaHint() if net.name == "banana_hint" else Loss(model, dtype)
    optimizer = make_optimizer(model.optimizer)

    # Compiled, so that no layer runs, and so none is tuned, while other peers use the GPU.
    @jax.jit
    def start(key: Array) -> tuple[Tree, Tree]:
        data = {name: random_samples(field, count, key) for name, field in model.fields.items()}
        order = jax.random.randint(key, (steps, net.batch), 0, count)
        stats = module.init(key, gather(data, order[0]))
        params = stats.pop("params")
        return (params, stats, optimizer.init(params)), (data, order, jax.random.split(key, steps))

    def run(unroll: int, state: Tree, data: Record, *batches: Array) -> Tree:
        def loss(params: Tree, stats: Tree, rows: Array, key: Array) -> tuple[Array, Tree]:
            variables, fields = {"params": params, **stats}, gather(data, rows)
            return module.apply(variables, fields, rngs=key, mutable=["batch_stats"])

        def step(state: Tree, batch: tuple[Array, Array]) -> tuple[Tree, None]:
            params, stats, moments = state
            grads, stats = jax.grad(loss, has_aux=True)(params, stats, *batch)
            updates, moments = optimizer.update(grads, moments, params)
            return (optax.apply_updates(params, updates), stats, moments), None

        return jax.lax.scan(step, state, batches, unroll=unroll)[0]

    state, inputs = jax.block_until_ready(start(jax.random.key(0)))
    return run, state, inputs


def replicate(run: Callable[..., Tree], state: Tree, inputs: Tree, count: int) -> tuple[Any, ...]:
    """The same three for that many models under `vmap`, each with batches of its own."""
    data, order, keys = inputs
    states = jax.tree.map(lambda leaf: jnp.stack([leaf] * count), state)
    orders = jax.random.randint(keys[0], (count, *order.shape), 0, BATCHES_OF_DATA * order.shape[1])

    def run_all(unroll: int, *arguments: Tree) -> Tree:
        return jax.vmap(partial(run, unroll), in_axes=(0, None, 0, 0))(*arguments)

    return run_all, states, (data, orders, jax.random.split(keys[0], (count, len(keys))))


def measure(net: Net, device: str, turns: Turns, replicas: int | None) -> Record:
    steps = 8 if device == "cpu" else 8 * min(50, max(2, round(ROUND_FLOPS / net.step_flops / 8)))
    run, state, inputs = make_run(net, steps, device)
    if replicas:
        run, state, inputs = replicate(run, state, inputs, replicas)
    ways = variants(net)
    first, *others = (
        partial(jax.jit(partial(run, unroll)).lower(state, *inputs).compile, options)
        for unroll, options in ways
    )
    turns.enter("tune")
    programs = [first()]
    # XLA remembers the kernels that it chose, and the other programs have the same layers.
    turns.enter("compile")
    programs += [compile_program() for compile_program in others]
    turns.enter("measure")

    def run_round(program: Callable[..., Tree]) -> None:
        jax.block_until_ready(program(state, *inputs))

    times = [median_step_us(partial(run_round, program), steps) for program in programs]
    unroll, options = ways[times.index(min(times))]
    return {
        "step_us": min(times),
        "unroll": unroll,
        "whole_graph": bool(options),
        "parameters": sum(leaf.size for leaf in jax.tree.leaves(state[0])),
        "version": jax.__version__,
    }


def main() -> None:
    parser = peer_parser(__doc__)
    parser.add_argument("--replicas", type=int, help="train so many models at once, under vmap")
    args = parser.parse_args()
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    # With a list, JAX fails where it has no GPU, and does not quietly use the CPU.
    jax.config.update("jax_platforms", "cuda,cpu" if args.device == "cuda" else "cpu")
    turns = Turns(args.turns)
    turns.send(measure(load_net(args.config, args.batch), args.device, turns, args.replicas))


if __name__ == "__main__":
    main()
