"""banana_hint in Flax. The peers have no flow layers, so it is written out."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array
from nets import Record


def coupling(condition: Array, u: Array) -> tuple[Array, Array]:
    h = nn.relu(nn.Dense(64)(condition))
    h = nn.relu(h + nn.Dense(64)(h))
    scale, shift = jnp.split(nn.relu(nn.Dense(2 * u.shape[1], use_bias=False)(h)), 2, 1)
    return nn.sigmoid(scale) * u + shift, nn.log_sigmoid(scale).sum(1)


class BananaHint(nn.Module):
    """The mean negative log-likelihood of a batch."""

    @nn.compact
    def __call__(self, fields: Record) -> Array:
        def lane(name: str, u: Array) -> tuple[Array, Array, Array]:
            scale, bias, *normals = self.param(name, nn.initializers.uniform(1), (5, 2)) + 0.5
            u = u * scale + bias
            for v in normals:
                u = u - (u * v).sum(1, keepdims=True) * v * (2 / (v * v).sum())
            moved, logdet = coupling(u[:, :1], u[:, 1:])
            return u, jnp.concatenate([u[:, :1], moved], 1), logdet + jnp.log(jnp.abs(scale)).sum()

        x, y = fields["x"], fields["y"]
        logdet = 0
        for depth in range(8):
            _, x, a = lane(f"x{depth}", x)
            condition, y, b = lane(f"y{depth}", y)
            x, c = coupling(condition, x)
            logdet += a + b + c
        return (0.5 * (x * x + y * y).sum(1) - logdet).mean()
