"""banana_hint in PyTorch. The peers have no flow layers, so it is written out."""

import torch
from nets import Record
from torch import Tensor, nn
from torch.nn import functional


class Coupling(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(width, 64)
        self.middle = nn.Linear(64, 64)
        self.last = nn.Linear(64, 2 * width, bias=False)

    def forward(self, condition: Tensor, u: Tensor) -> tuple[Tensor, Tensor]:
        h = self.first(condition).relu()
        scale, shift = self.last((h + self.middle(h)).relu()).relu().chunk(2, 1)
        return scale.sigmoid() * u + shift, functional.logsigmoid(scale).sum(1)


class Lane(nn.Module):
    """ActNorm and three reflections, then a coupling of channel 1 on channel 0."""

    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.rand(2) + 0.5)
        self.bias = nn.Parameter(torch.rand(2) + 0.5)
        self.normals = nn.Parameter(torch.rand(3, 2) + 0.5)
        self.coupling = Coupling(1)

    def forward(self, u: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        u = u * self.scale + self.bias
        for v in self.normals:
            u = u - (u * v).sum(1, keepdim=True) * v * (2 / (v * v).sum())
        moved, logdet = self.coupling(u[:, :1], u[:, 1:])
        return u, torch.cat([u[:, :1], moved], 1), logdet + self.scale.abs().log().sum()


class BananaHint(nn.ModuleList):
    """The mean negative log-likelihood of a batch."""

    def __init__(self) -> None:
        super().__init__(nn.ModuleList([Lane(), Lane(), Coupling(2)]) for _ in range(8))

    def forward(self, fields: Record) -> Tensor:
        x, y = fields["x"], fields["y"]
        logdet = 0
        for x_lane, y_lane, cross in self:
            _, x, a = x_lane(x)
            condition, y, b = y_lane(y)
            x, c = cross(condition, x)
            logdet = logdet + a + b + c
        return (0.5 * (x * x + y * y).sum(1) - logdet).mean()
