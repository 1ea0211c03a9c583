"""The nets of the suite `sequences`, as one would write them for speed in PyTorch.

Attention is PyTorch's fused kernel, with one projection for the queries, keys and values. Recurrent
layers are cuDNN's. run.py checks each net's parameters against its config's.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn


@dataclass(frozen=True)
class Stack:
    width: int
    heads: int
    depth: int
    dropout: float = 0
    bias: bool = True


class Block(nn.Module):
    def __init__(self, stack: Stack, causal: bool) -> None:
        super().__init__()
        width, bias = stack.width, stack.bias
        self.heads, self.causal, self.dropout = stack.heads, causal, stack.dropout
        self.norm1, self.norm2 = nn.LayerNorm(width, bias=bias), nn.LayerNorm(width, bias=bias)
        self.qkv, self.out = nn.Linear(width, 3 * width, bias), nn.Linear(width, width, bias)
        self.up, self.down = nn.Linear(width, 4 * width, bias), nn.Linear(4 * width, width, bias)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.norm1(x)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(
            q, k, v, dropout_p=self.dropout, is_causal=self.causal
        )
        x = x + F.dropout(self.out(mixed.transpose(1, 2).flatten(2)), self.dropout)
        return x + F.dropout(self.down(F.gelu(self.up(self.norm2(x)))), self.dropout)


def transformer(stack: Stack, causal: bool) -> nn.Module:
    blocks = [Block(stack, causal) for _ in range(stack.depth)]
    return nn.Sequential(*blocks, nn.LayerNorm(stack.width, bias=stack.bias))


class Gpt(nn.Module):
    def __init__(self, tokens: int, steps: int, stack: Stack) -> None:
        super().__init__()
        self.table, self.dropout = nn.Embedding(tokens, stack.width), stack.dropout
        nn.init.normal_(self.table.weight, std=0.02)
        self.positions = nn.Parameter(torch.zeros(steps, stack.width))
        self.body = transformer(stack, causal=True)

    def forward(self, x: Tensor) -> Tensor:
        features = self.body(F.dropout(self.table(x) + self.positions, self.dropout))
        return F.linear(features, self.table.weight)


class Vit(nn.Module):
    def __init__(self, side: int, patch: int, stack: Stack) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, stack.width, patch, patch)
        self.positions = nn.Parameter(torch.zeros((side // patch) ** 2, stack.width))
        self.body, self.head = transformer(stack, causal=False), nn.Linear(stack.width, 10)

    def forward(self, x: Tensor) -> Tensor:
        steps = self.patches(x).flatten(2).transpose(1, 2) + self.positions
        return self.head(self.body(steps).mean(1))


class Recurrent(nn.Module):
    def __init__(self, first: nn.Module, cell: nn.RNNBase, classes: int, every_step: bool) -> None:
        super().__init__()
        self.first, self.cell, self.every_step = first, cell, every_step
        self.head = nn.Linear(cell.hidden_size, classes)

    def forward(self, x: Tensor) -> Tensor:
        states = self.cell(self.first(x))[0]
        return self.head(states if self.every_step else states[:, -1])


@dataclass(frozen=True)
class Workload:
    build: Callable[[], nn.Module]
    shape: tuple[int, ...]  # of a sample. With one axis it is tokens, and so is its target.
    classes: int

    def random_batch(self, size: int, device: str) -> tuple[Tensor, Tensor]:
        shape = (size, *self.shape)
        if len(self.shape) == 1:
            x, y = (torch.randint(self.classes, shape, device=device) for _ in range(2))
            return x, y
        return torch.randn(shape, device=device), torch.randint(self.classes, [size], device=device)


def char_lstm() -> nn.Module:
    cell = nn.LSTM(128, 256, 2, batch_first=True)
    return Recurrent(nn.Embedding(65, 128), cell, 65, every_step=True)


def sensor_gru() -> nn.Module:
    return Recurrent(nn.Identity(), nn.GRU(9, 64, batch_first=True), 6, every_step=False)


WORKLOADS = {
    "tiny_gpt": Workload(lambda: Gpt(65, 64, Stack(128, 4, 4, bias=False)), (64,), 65),
    "shakespeare_gpt": Workload(lambda: Gpt(65, 256, Stack(384, 6, 6, 0.2, False)), (256,), 65),
    "gpt2": Workload(lambda: Gpt(50304, 1024, Stack(768, 12, 12)), (1024,), 50257),
    "cifar_vit": Workload(lambda: Vit(32, 4, Stack(192, 3, 6)), (3, 32, 32), 10),
    "char_lstm": Workload(char_lstm, (128,), 65),
    "sensor_gru": Workload(sensor_gru, (128, 9), 6),
}
