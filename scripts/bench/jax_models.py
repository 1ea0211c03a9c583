"""The workloads' models in Flax."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax import Array


class Model(nn.Module):
    """Its methods make layers that compute in `dtype`, for `build` to put together."""

    build: Callable[["Model", Array], Array]
    dtype: Any

    @nn.compact
    def __call__(self, x: Array) -> Array:
        return self.build(self, x)

    @nn.nowrap
    def dense(self, x: Array, units: int, bias: bool = True) -> Array:
        return nn.Dense(units, bias, self.dtype)(x.reshape(len(x), -1))

    @nn.nowrap
    def conv(self, x: Array, filters: int, kernel: int, stride: int = 1, padding: int = 1) -> Array:
        return nn.relu(nn.Conv(filters, (kernel, kernel), stride, padding, dtype=self.dtype)(x))

    @nn.nowrap
    def normed(self, x: Array, filters: int, kernel: int = 3, stride: int = 1) -> Array:
        size = (kernel, kernel)
        x = nn.Conv(filters, size, stride, kernel // 2, use_bias=False, dtype=self.dtype)(x)
        return nn.BatchNorm(use_running_average=False, momentum=0.9, dtype=self.dtype)(x)


def max_pool(x: Array, size: int = 2) -> Array:
    return nn.max_pool(x, (size, size), (size, size))


def mnist_conv(m: Model, x: Array) -> Array:
    for filters in (16, 32, 32):
        x = max_pool(m.conv(x, filters, 3))
    return m.dense(x, 10)


def mnist_mlp(m: Model, x: Array) -> Array:
    return m.dense(nn.relu(m.dense(x, 1568)), 10)


def lenet5(m: Model, x: Array) -> Array:
    x = max_pool(m.conv(x, 6, 5, padding=2))
    x = max_pool(m.conv(x, 16, 5, padding=0))
    return m.dense(nn.relu(m.dense(nn.relu(m.dense(x, 120)), 84)), 10)


def strided(m: Model, x: Array) -> Array:
    x = m.conv(m.conv(m.conv(x, 16, 5, 2, padding=2), 32, 3, 2), 32, 3, 2)
    return m.dense(nn.relu(m.dense(x, 64)), 10)


def rgb_average(m: Model, x: Array) -> Array:
    for filters in (16, 32, 64):
        x = nn.avg_pool(m.conv(x, filters, 3), (2, 2), (2, 2))
    return m.dense(nn.Dropout(0.25, deterministic=False)(x), 10)


def resnet9(m: Model, x: Array) -> Array:
    def unit(x: Array, filters: int) -> Array:
        return nn.relu(m.normed(x, filters))

    x = max_pool(unit(unit(x, 64), 128))
    x = x + unit(unit(x, 128), 128)
    x = max_pool(unit(max_pool(unit(x, 256)), 512))
    x = x + unit(unit(x, 512), 512)
    return m.dense(max_pool(x, 4), 10)


def resnet18(m: Model, x: Array) -> Array:
    x = nn.relu(m.normed(x, 64))
    for filters in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = filters // x.shape[-1]
        shortcut = m.normed(x, filters, 1, stride) if stride > 1 else x
        x = nn.relu(shortcut + m.normed(nn.relu(m.normed(x, filters, 3, stride)), filters))
    return m.dense(x.mean((1, 2)), 10)


def banana_hint(m: Model, xy: Array) -> Array:
    """Returns each sample's negative log-likelihood."""

    def coupling(condition: Array, u: Array) -> tuple[Array, Array]:
        h = nn.relu(m.dense(condition, 64))
        h = nn.relu(h + m.dense(h, 64))
        scale, shift = jnp.split(nn.relu(m.dense(h, 2 * u.shape[1], bias=False)), 2, 1)
        return nn.sigmoid(scale) * u + shift, nn.log_sigmoid(scale).sum(1)

    def lane(name: str, u: Array) -> tuple[Array, Array, Array]:
        scale, bias, *normals = m.param(name, nn.initializers.uniform(1), (5, 2)) + 0.5
        u = u * scale + bias
        for v in normals:
            u = u - (u * v).sum(1, keepdims=True) * v * (2 / (v * v).sum())
        moved, logdet = coupling(u[:, :1], u[:, 1:])
        return u, jnp.concatenate([u[:, :1], moved], 1), logdet + jnp.log(jnp.abs(scale)).sum()

    x, y = jnp.split(xy.reshape(len(xy), -1), 2, 1)
    logdet = 0
    for depth in range(8):
        _, x, a = lane(f"x{depth}", x)
        condition, y, b = lane(f"y{depth}", y)
        x, c = coupling(condition, x)
        logdet += a + b + c
    return 0.5 * (x * x + y * y).sum(1) - logdet


MODELS = {
    "mnist_conv": mnist_conv,
    "mnist_mlp": mnist_mlp,
    "banana_hint": banana_hint,
    "lenet5": lenet5,
    "strided": strided,
    "rgb_average": rgb_average,
    "resnet9": resnet9,
    "resnet18": resnet18,
}
