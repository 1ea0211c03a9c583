#!/usr/bin/env python3
"""Prints the steady-state time of a workload's training step in PyTorch, as JSON.

The data is on the device and the optimizer is fused. `eager` is the usual loop, `graph` replays the
whole step as one CUDA graph, and `compile` is that graph round a loss from torch.compile.
`plain` is `eager` with PyTorch's default optimizer, which on a CPU is not fused.
The workload `peak` times a large bf16 matrix product instead.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_models import MODELS
from turns import Record, Turns, median_step_us, peer_parser
from workloads import MOMENTUM, WEIGHT_DECAY, WORKLOADS, Workload

BATCHES_OF_DATA = 200
SLOW_STEPS = 20  # in a round, where a step takes tens of milliseconds

Step = Callable[[], object]


def time_us(step: Step, steps: int, device: str) -> float:
    def run_round() -> None:
        for _ in range(steps):
            step()
        if device == "cuda":
            torch.cuda.synchronize()

    return median_step_us(run_round, steps)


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


def compiled(function: Callable[[Tensor], Tensor], turns: Turns) -> Callable[[Tensor], Tensor]:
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

    return torch.compile(function, backend=backend)


def make_optimizer(workload: Workload, model: nn.Module, mode: str) -> Any:
    weights = model.parameters()
    fused, capturable = mode != "plain", mode in ("graph", "compile")
    if workload.optimizer == "adam":
        return torch.optim.Adam(weights, workload.lr, capturable=capturable, fused=fused)
    return torch.optim.SGD(
        weights, workload.lr, MOMENTUM, nesterov=True, weight_decay=WEIGHT_DECAY, fused=fused
    )


def measure(name: str, mode: str, precision: str, device: str, turns: Turns) -> Record:
    workload = WORKLOADS[name]
    torch.backends.cudnn.benchmark = True
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = True
    height, width, channels = workload.shape
    count = BATCHES_OF_DATA * workload.batch
    images = torch.randint(256, (count, channels, height, width), dtype=torch.uint8, device=device)
    labels = torch.randint(10, (count,), device=device)
    order = torch.randperm(count, device=device).view(-1, workload.batch)
    cursor = torch.zeros(1, dtype=torch.long, device=device)
    model = MODELS[name]().to(device, memory_format=torch.channels_last)
    optimizer = make_optimizer(workload, model, mode)

    def loss_at(position: Tensor) -> Tensor:
        rows = order[position % len(order)].flatten()
        x = (images[rows].float() / 255).contiguous(memory_format=torch.channels_last)
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bf16"):
            if name == "banana_hint":
                return model(x).mean()
            return functional.cross_entropy(model(x), labels[rows])

    loss = compiled(loss_at, turns) if mode == "compile" else loss_at

    def step() -> None:
        optimizer.zero_grad()
        loss(cursor).backward()
        optimizer.step()
        cursor.add_(1)

    turns.enter("compile" if mode == "compile" else "measure")
    result: Record = {"parameters": sum(weight.numel() for weight in model.parameters())}
    if device == "cpu":
        return result | {"step_us": time_us(step, SLOW_STEPS, device)}
    warm_up(step)
    if mode in ("plain", "eager"):
        steps = SLOW_STEPS if name == "banana_hint" else workload.steps
        result["step_us"] = time_us(step, steps, device)
    else:
        result["step_us"] = time_us(captured(step), workload.steps, device)
    data_bytes = images.nbytes + labels.nbytes + order.nbytes
    return result | {"memory_bytes": torch.cuda.max_memory_allocated() - data_bytes}


def measure_peak(device: str, turns: Turns) -> Record:
    """On random numbers, since a card multiplies zeros faster."""
    side = 8192
    a, b = torch.randn(2, side, side, dtype=torch.bfloat16, device=device)
    turns.enter("measure")
    return {"flops": 2 * side**3 / time_us(lambda: a @ b, 10, device) * 1e6}


def main() -> None:
    parser = peer_parser(__doc__, "peak")
    parser.add_argument("--mode", choices=["plain", "eager", "graph", "compile"], default="eager")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    args = parser.parse_args()
    turns = Turns(args.turns)
    if args.workload == "peak":
        result = measure_peak(args.device, turns)
    else:
        precision = args.precision or WORKLOADS[args.workload].precision
        result = measure(args.workload, args.mode, precision, args.device, turns)
    turns.send(result | {"version": torch.__version__})


if __name__ == "__main__":
    main()
