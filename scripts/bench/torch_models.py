"""The workloads' models in PyTorch."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional


def conv(inputs: int, outputs: int, kernel: int, stride: int = 1, padding: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, padding), nn.ReLU())


def dense(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.ReLU())


def mnist_conv() -> nn.Module:
    return nn.Sequential(
        *(conv(1, 16, 3), nn.MaxPool2d(2)),
        *(conv(16, 32, 3), nn.MaxPool2d(2)),
        *(conv(32, 32, 3), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(288, 10)),
    )


def mnist_mlp() -> nn.Module:
    return nn.Sequential(nn.Flatten(), dense(784, 1568), nn.Linear(1568, 10))


def lenet5() -> nn.Module:
    return nn.Sequential(
        *(conv(1, 6, 5, padding=2), nn.MaxPool2d(2)),
        *(conv(6, 16, 5, padding=0), nn.MaxPool2d(2)),
        *(nn.Flatten(), dense(400, 120), dense(120, 84), nn.Linear(84, 10)),
    )


def strided() -> nn.Module:
    return nn.Sequential(
        *(conv(1, 16, 5, 2, padding=2), conv(16, 32, 3, 2), conv(32, 32, 3, 2)),
        *(nn.Flatten(), dense(512, 64), nn.Linear(64, 10)),
    )


def rgb_average() -> nn.Module:
    return nn.Sequential(
        *(conv(3, 16, 3), nn.AvgPool2d(2)),
        *(conv(16, 32, 3), nn.AvgPool2d(2)),
        *(conv(32, 64, 3), nn.AvgPool2d(2)),
        *(nn.Flatten(), nn.Dropout(0.25), nn.Linear(1024, 10)),
    )


def normed(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


def unit(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(normed(inputs, outputs, 3, stride), nn.ReLU())


class Residual(nn.Module):
    def __init__(self, *layers: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)
        self.shortcut = shortcut or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.shortcut(x) + self.layers(x)


def resnet9() -> nn.Module:
    return nn.Sequential(
        *(unit(3, 64), unit(64, 128), nn.MaxPool2d(2)),
        Residual(unit(128, 128), unit(128, 128)),
        *(unit(128, 256), nn.MaxPool2d(2), unit(256, 512), nn.MaxPool2d(2)),
        Residual(unit(512, 512), unit(512, 512)),
        *(nn.MaxPool2d(4), nn.Flatten(), nn.Linear(512, 10)),
    )


def resnet18() -> nn.Module:
    def block(inputs: int, outputs: int) -> nn.Module:
        stride = outputs // inputs
        shortcut = normed(inputs, outputs, 1, stride) if stride > 1 else None
        layers = unit(inputs, outputs, stride), normed(outputs, outputs)
        return nn.Sequential(Residual(*layers, shortcut=shortcut), nn.ReLU())

    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    return nn.Sequential(
        unit(3, 64),
        *map(block, widths, widths[1:]),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 10)),
    )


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
    """Returns each sample's negative log-likelihood."""

    def __init__(self) -> None:
        super().__init__(nn.ModuleList([Lane(), Lane(), Coupling(2)]) for _ in range(8))

    def forward(self, xy: Tensor) -> Tensor:
        x, y = xy.flatten(1).chunk(2, 1)
        logdet = 0
        for x_lane, y_lane, cross in self:
            _, x, a = x_lane(x)
            condition, y, b = y_lane(y)
            x, c = cross(condition, x)
            logdet = logdet + a + b + c
        return 0.5 * (x * x + y * y).sum(1) - logdet


MODELS: dict[str, Callable[[], nn.Module]] = {
    "mnist_conv": mnist_conv,
    "mnist_mlp": mnist_mlp,
    "banana_hint": BananaHint,
    "lenet5": lenet5,
    "strided": strided,
    "rgb_average": rgb_average,
    "resnet9": resnet9,
    "resnet18": resnet18,
}
