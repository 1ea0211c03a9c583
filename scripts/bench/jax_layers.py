"""nntrain's layers and functions in JAX and Flax. Channels are last, as they are in nntrain."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array
from nets import Record

from model import Layer, Model

ACTIVATIONS = {
    "relu": nn.relu,
    "leaky_relu": nn.leaky_relu,
    "elu": nn.elu,
    "selu": nn.selu,
    "gelu": lambda x: nn.gelu(x, approximate=False),
    "silu": nn.silu,
    "mish": jax.nn.mish,
    "tanh": nn.tanh,
    "sigmoid": nn.sigmoid,
    "softplus": nn.softplus,
    "softmax": nn.softmax,
    "log_softmax": nn.log_softmax,
}


def flatten(x: Array) -> Array:
    return x.reshape(len(x), -1)


def place_axes(x: Array) -> tuple[int, ...]:
    return tuple(range(1, x.ndim - 1))


def concat(*parts: Array) -> Array:
    return jnp.concatenate(parts, -1)


def cross_entropy(logits: Array, labels: Array, smoothing: float = 0.0) -> Array:
    logits = logits.astype(jnp.float32)
    if not smoothing:
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()
    targets = optax.smooth_labels(nn.one_hot(labels, logits.shape[-1]), smoothing)
    return optax.softmax_cross_entropy(logits, targets).mean()


def with_target(loss: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    def mean_loss(prediction: Array, target: Array) -> Array:
        target = target.reshape(prediction.shape)
        return loss(prediction.astype(jnp.float32), target.astype(jnp.float32)).mean()

    return mean_loss


def kl_normal(mu: Array, log_sigma: Array) -> Array:
    return (0.5 * (mu * mu + jnp.exp(2 * log_sigma) - 1) - log_sigma).sum(-1)


FUNCTIONS = ACTIVATIONS | {
    "exp": jnp.exp,
    "log": jnp.log,
    "sqrt": jnp.sqrt,
    "abs": jnp.abs,
    "sin": jnp.sin,
    "cos": jnp.cos,
    "sum": lambda x: flatten(x).sum(1),
    "mean": lambda x: flatten(x).mean(1),
    "concat": concat,
    "cross_entropy": cross_entropy,
    "bce": with_target(optax.sigmoid_binary_cross_entropy),
    "mse": with_target(optax.squared_error),
    "mae": with_target(lambda prediction, target: jnp.abs(prediction - target)),
    "huber": with_target(optax.huber_loss),
    "kl_normal": kl_normal,
}


class Parameter(nn.Module):
    shape: tuple[int, ...]

    @nn.compact
    def __call__(self, x: Array) -> Array:
        weight = self.param("weight", nn.initializers.normal(0.02), self.shape)
        return jnp.broadcast_to(weight.astype(x.dtype), (len(x), *self.shape))


def convolution(layer: Layer, dtype: Any) -> nn.Module:
    kernel, dilation = layer.pair("kernel", 1), layer.pair("dilation", 1)
    common = {
        "features": layer.options["filters"],
        "kernel_size": kernel,
        "strides": layer.pair("stride", 1),
        "kernel_dilation": dilation,
        "use_bias": layer.options.get("bias", True),
        "dtype": dtype,
    }
    if layer.kind == "conv":
        groups = layer.options.get("groups", 1)
        return nn.Conv(padding=layer.padding(kernel), feature_group_count=groups, **common)
    # Flax pads the dilated input, where nntrain and PyTorch crop the output.
    axes = zip(kernel, dilation, layer.cropping(kernel), strict=True)
    padding = [((k - 1) * d - before, (k - 1) * d - after) for k, d, (before, after) in axes]
    return nn.ConvTranspose(padding=padding, **common)


def pool(layer: Layer) -> Callable[[Array], Array]:
    size = layer.pair("size", 2)
    function = nn.max_pool if layer.kind == "max_pool" else nn.avg_pool
    return lambda x: function(x, size, layer.pair("stride", size), layer.padding(size))


def upsample(size: tuple[int, ...]) -> Callable[[Array], Array]:
    return lambda x: x.repeat(size[0], 1).repeat(size[1], 2)


def make_function(layer: Layer, x: Array, classes: int | None, dtype: Any) -> Callable[..., Array]:
    """`x` is the layer's first input, and `classes` that of the field it reads."""
    if layer.kind.endswith("1d"):
        function = make_function(layer.on_one_line(), x[:, None], classes, dtype)
        return lambda u: function(u[:, None])[:, 0]
    options = layer.options
    makers: dict[str, Callable[[], Callable[..., Array]]] = {
        "dense": lambda: nn.Dense(options["units"], options.get("bias", True), dtype),
        "conv": lambda: convolution(layer, dtype),
        "conv_transpose": lambda: convolution(layer, dtype),
        "embedding": lambda: nn.Embed(options.get("count", classes), options["size"], dtype),
        "parameter": lambda: Parameter(tuple(options.get("shape", x.shape[1:]))),
        "flatten": lambda: flatten,
        "reshape": lambda: lambda u: u.reshape(len(u), *options["shape"]),
        "transpose": lambda: jnp.matrix_transpose,
        "upsample": lambda: upsample(layer.pair("size", 2)),
        "concat": lambda: concat,
        "max_pool": lambda: pool(layer),
        "avg_pool": lambda: pool(layer),
        "global_avg_pool": lambda: lambda u: u.mean(place_axes(u)),
        "global_max_pool": lambda: lambda u: u.max(place_axes(u)),
        "batch_norm": lambda: nn.BatchNorm(use_running_average=False, momentum=0.9, dtype=dtype),
        "layer_norm": lambda: nn.LayerNorm(dtype=dtype, use_bias=options.get("bias", True)),
        "rms_norm": lambda: nn.RMSNorm(dtype=dtype),
        "group_norm": lambda: nn.GroupNorm(options["groups"], dtype=dtype),
        "dropout": lambda: nn.Dropout(options.get("rate", 0.5), deterministic=False),
        "leaky_relu": lambda: lambda u: nn.leaky_relu(u, options.get("slope", 0.01)),
        "gelu": lambda: lambda u: nn.gelu(u, options.get("approximate") == "tanh"),
    }
    if layer.kind in makers:
        return makers[layer.kind]()
    if layer.kind in ACTIVATIONS:
        return ACTIVATIONS[layer.kind]
    raise NotImplementedError(f"the JAX peer has no layer '{layer.kind}'")


class Loss(nn.Module):
    """A model's loss on a batch, with products computed in `dtype`."""

    model: Model
    dtype: Any

    @nn.compact
    def __call__(self, fields: Record) -> Array:
        made: dict[str, Callable[..., Array]] = {}

        def apply_layer(layer: Layer, inputs: list[Array]) -> Array:
            if layer.key not in made:
                classes = self.model.classes_read(layer)
                made[layer.key] = make_function(layer, inputs[0], classes, self.dtype)
            return made[layer.key](*inputs)

        def randn(like: Any) -> Array:
            shape = (len(fields["x"]), like) if isinstance(like, int) else like.shape
            return jax.random.normal(self.make_rng("noise"), shape, self.dtype)

        return self.model.loss(fields, FUNCTIONS | {"randn": randn}, apply_layer).mean()
