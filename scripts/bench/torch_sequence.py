"""nntrain's layers over [steps, channels], as one would write them for speed in PyTorch.

Attention is PyTorch's fused kernel, with one projection for the queries, keys and values. Recurrent
layers are cuDNN's.
"""

from collections.abc import Callable

import torch
from nets import Record
from torch import Tensor, nn
from torch.nn import functional


class Attention(nn.Module):
    def __init__(self, options: Record, width: int, dropout: float) -> None:
        super().__init__()
        if unknown := options.keys() & {"key_heads", "head_size", "rotary", "context", "gated"}:
            raise NotImplementedError(f"the PyTorch peer's attention has no {unknown}")
        self.heads, self.causal = options["heads"], options.get("causal", False)
        self.dropout, bias = dropout, options.get("bias", True)
        self.qkv, self.out = nn.Linear(width, 3 * width, bias), nn.Linear(width, width, bias)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(
            q, k, v, dropout_p=self.dropout, is_causal=self.causal
        )
        return self.out(mixed.transpose(1, 2).flatten(2))


class Transformer(nn.Module):
    def __init__(self, options: Record, width: int, activation: nn.Module) -> None:
        super().__init__()
        bias, hidden = options.get("bias", True), options.get("hidden", 4 * width)
        self.norm_first = options.get("norm_first", True)
        self.dropout: float = options.get("dropout", 0)
        self.norm1, self.norm2 = (
            nn.RMSNorm(width)
            if options.get("norm") == "rms_norm"
            else nn.LayerNorm(width, bias=bias)
            for _ in range(2)
        )
        rate = options.get("attention_dropout")
        self.attention = Attention(options, width, self.dropout if rate is None else rate)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, hidden, bias),
            activation,
            nn.Dropout(options.get("hidden_dropout", 0)),
            nn.Linear(hidden, width, bias),
        )

    def add_part(self, x: Tensor, part: nn.Module, norm: nn.Module) -> Tensor:
        if self.norm_first:
            return x + functional.dropout(part(norm(x)), self.dropout)
        return norm(x + functional.dropout(part(x), self.dropout))

    def forward(self, x: Tensor) -> Tensor:
        x = self.add_part(x, self.attention, self.norm1)
        return self.add_part(x, self.feed_forward, self.norm2)


class Positions(nn.Module):
    def __init__(self, options: Record, steps: int, width: int) -> None:
        super().__init__()
        table = 0.02 * torch.randn(options.get("count", steps), width)
        self.table = (
            nn.Buffer(table) if options.get("kind") == "sinusoidal" else nn.Parameter(table)
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.table[: x.shape[1]]


class ClassToken(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.token = nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.token.expand(len(x), 1, -1), x], 1)


class Patches(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).flatten(2).transpose(1, 2)


class Recurrent(nn.Module):
    def __init__(self, cell: Callable[..., nn.RNNBase], options: Record, width: int) -> None:
        super().__init__()
        self.gives_last = options.get("output") == "last"
        same = {key: options[key] for key in ("bias", "dropout", "bidirectional") if key in options}
        self.cell = cell(
            width, options["units"], options.get("layers", 1), batch_first=True, **same
        )

    def forward(self, x: Tensor) -> Tensor:
        states, units = self.cell(x)[0], self.cell.hidden_size
        if not self.gives_last:
            return states
        if not self.cell.bidirectional:
            return states[:, -1]
        return torch.cat([states[:, -1, :units], states[:, 0, units:]], 1)
