#!/usr/bin/env python3
"""Prints the steady-state time of a config's training step in PyTorch, as JSON.

The data is on the device and the optimizer is fused. `eager` is the usual loop, `graph` replays the
whole step as one CUDA graph, and `compile` is that graph round a loss from torch.compile.
`plain` is `eager` with PyTorch's default optimizer, which on a CPU is not fused. `cudnn` is
`compile` with cuDNN's attention in place of FlashAttention.
"""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from nets import Net, Record, load_net
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch_flow import BananaHint
from torch_layers import Loss, channels_first
from turns import BATCHES_OF_DATA, Turns, median_step_us, peer_parser

from model import Model

ROUND_SECONDS, MOST_STEPS = 0.08, 400

Step = Callable[[], object]


def time_us(step: Step, device: str) -> float:
    def run_round(steps: int) -> None:
        for _ in range(steps):
            step()
        if device == "cuda":
            torch.cuda.synchronize()

    run_round(1)
    began = time.perf_counter()
    run_round(1)
    steps = min(MOST_STEPS, math.ceil(ROUND_SECONDS / (time.perf_counter() - began)))
    return median_step_us(lambda: run_round(steps), steps)


def warm_up(step: Step) -> None:
    """The peak of memory then starts afresh, without the workspaces that cuDNN only tried."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()


def captured(step: Step) -> Step:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def compiled(
    function: Callable[[Tensor], Tensor], turns: Turns, whole: bool
) -> Callable[[Tensor], Tensor]:
    """torch.compile with its default back end, which then waits for its turn before the first call.

    Inductor generates code without the GPU, and both it and cuDNN time kernels at their first call.
    """
    config = torch._functorch.config
    if hasattr(config, "force_non_lazy_backward_lowering"):
        config.force_non_lazy_backward_lowering = True

    def backend(graph: Any, examples: list[Tensor]) -> Callable[..., Any]:
        code = torch._dynamo.lookup_backend("inductor")(graph, examples)

        def call(*arguments: Tensor) -> Any:
            turns.enter("measure")
            return code(*arguments)

        return call

    # A break in the graph would quietly make the peer slower, so it is an error.
    return torch.compile(function, backend=backend, fullgraph=whole)


def make_optimizer(options: Record, loss: nn.Module, mode: str, device: str) -> Any:
    weights, kind = loss.parameters(), options["type"]
    fused, capturable = mode != "plain", mode in ("graph", "compile") and device == "cuda"
    common = {"lr": options["lr"], "weight_decay": options["weight_decay"]}
    if kind == "sgd":
        common |= {"momentum": options["momentum"], "nesterov": options["nesterov"]}
        return torch.optim.SGD(weights, fused=fused, **common)
    if kind == "rmsprop":
        common |= {"momentum": options["momentum"]}
        return torch.optim.RMSprop(weights, foreach=fused, capturable=capturable, **common)
    adam = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[kind]
    return adam(weights, fused=fused, capturable=capturable, **common)


def random_samples(field: Record, count: int, device: str) -> Tensor:
    shape = (count, *field["shape"])
    if "classes" in field:
        return torch.randint(field["classes"], shape, device=device)
    if len(shape) == 4:
        return torch.randint(256, shape, dtype=torch.uint8, device=device)
    return torch.randn(shape, device=device)


def gather(data: Record, rows: Tensor) -> Record:
    fields = {name: samples[rows] for name, samples in data.items()}
    return {
        name: channels_first(x).float() / 255 if x.dtype == torch.uint8 else x
        for name, x in fields.items()
    }


def make_step(net: Net, mode: str, device: str, turns: Turns) -> tuple[Step, int, int]:
    """Returns the step, its number of parameters, and the bytes of its data."""
    model, count = Model(net), BATCHES_OF_DATA * net.batch
    data = {name: random_samples(field, count, device) for name, field in model.fields.items()}
    order = torch.randperm(count, device=device).view(-1, net.batch)
    cursor = torch.zeros(1, dtype=torch.long, device=device)
    example = gather({name: samples[:2].cpu() for name, samples in data.items()}, torch.arange(2))
    module = BananaHint() if net.name == "banana_hint" else Loss(model, example)
    module.to(device, memory_format=torch.channels_last)
    optimizer = make_optimizer(model.optimizer, module, mode, device)
    in_bf16, clip_norm = net.is_bf16 and device == "cuda", model.optimizer["clip_norm"]

    def loss_at(position: Tensor) -> Tensor:
        fields = gather(data, order[position % len(order)].flatten())
        with torch.autocast(device, torch.bfloat16, enabled=in_bf16):
            return module(fields)

    # torch.compile always leaves a recurrent layer to cuDNN, and breaks its graph there.
    loss = compiled(loss_at, turns, not net.is_recurrent) if mode == "compile" else loss_at

    def step() -> None:
        optimizer.zero_grad()
        loss(cursor).backward()
        if clip_norm:
            nn.utils.clip_grad_norm_(module.parameters(), clip_norm)
        optimizer.step()
        cursor.add_(1)

    parameters = sum(weight.numel() for weight in module.parameters())
    return step, parameters, order.nbytes + sum(samples.nbytes for samples in data.values())


def measure(net: Net, mode: str, kernel: SDPBackend, device: str, turns: Turns) -> Record:
    torch.backends.cudnn.benchmark = True
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = True
    step, parameters, data_bytes = make_step(net, mode, device, turns)
    turns.enter("compile" if mode == "compile" else "measure")
    result = {"parameters": parameters, "version": torch.__version__}
    if device == "cpu":
        return result | {"step_us": time_us(step, device)}
    # Attention's fused kernels need bf16 and a GPU. Elsewhere PyTorch chooses.
    with sdpa_kernel(kernel) if net.is_bf16 else nullcontext():
        warm_up(step)
        timed = captured(step) if mode in ("graph", "compile") else step
        result["step_us"] = time_us(timed, device)
    return result | {"memory_bytes": torch.cuda.max_memory_allocated() - data_bytes}


def main() -> None:
    parser = peer_parser(__doc__)
    modes = ["plain", "eager", "graph", "compile", "cudnn"]
    parser.add_argument("--mode", choices=modes, default="eager")
    args = parser.parse_args()
    turns = Turns(args.turns)
    net, cudnn = load_net(args.config, args.batch), args.mode == "cudnn"
    kernel = SDPBackend.CUDNN_ATTENTION if cudnn else SDPBackend.FLASH_ATTENTION
    turns.send(measure(net, "compile" if cudnn else args.mode, kernel, args.device, turns))


if __name__ == "__main__":
    main()
