"""nntrain's layers and functions in PyTorch. An image's channels are its axis 1, as PyTorch has
them, though they lie last in memory. Those of any other value are its last axis."""

from collections.abc import Callable
from typing import Any

import torch
from nets import Record
from torch import Tensor, nn
from torch.nn import functional
from torch_sequence import Attention, ClassToken, Patches, Positions, Recurrent, Transformer

from model import Layer, Model

ACTIVATIONS = {
    "relu": functional.relu,
    "leaky_relu": functional.leaky_relu,
    "elu": functional.elu,
    "selu": functional.selu,
    "gelu": functional.gelu,
    "silu": functional.silu,
    "mish": functional.mish,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "softplus": functional.softplus,
    "softmax": lambda x: x.softmax(channel_axis(x)),
    "log_softmax": lambda x: x.log_softmax(channel_axis(x)),
}


def channel_axis(x: Tensor) -> int:
    return 1 if x.dim() == 4 else -1


def channels_last(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1) if x.dim() == 4 else x


def channels_first(x: Tensor) -> Tensor:
    return x.permute(0, 3, 1, 2) if x.dim() == 4 else x


def as_image(x: Tensor) -> Tensor:
    """A sequence as one line of pixels. Its channels stay last in memory, as cuDNN prefers."""
    return channels_first(x.unsqueeze(1))


def as_sequence(x: Tensor) -> Tensor:
    return channels_last(x).squeeze(1)


def place_axes(x: Tensor) -> tuple[int, ...]:
    return (2, 3) if x.dim() == 4 else (1,)


def concat(*parts: Tensor) -> Tensor:
    return torch.cat(parts, channel_axis(parts[0]))


def cross_entropy(logits: Tensor, labels: Tensor, smoothing: float = 0.0) -> Tensor:
    if logits.dim() == 3:
        logits, labels = logits.flatten(0, 1), labels.flatten()
    return functional.cross_entropy(logits, labels, label_smoothing=smoothing)


def with_target(loss: Callable[..., Tensor]) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda prediction, target: loss(prediction, target.reshape(prediction.shape).float())


def kl_normal(mu: Tensor, log_sigma: Tensor) -> Tensor:
    return (0.5 * (mu * mu + (2 * log_sigma).exp() - 1) - log_sigma).sum(-1)


FUNCTIONS = ACTIVATIONS | {
    "exp": torch.exp,
    "log": torch.log,
    "sqrt": torch.sqrt,
    "abs": torch.abs,
    "sin": torch.sin,
    "cos": torch.cos,
    "sum": lambda x: x.flatten(1).sum(1),
    "mean": lambda x: x.flatten(1).mean(1),
    "concat": concat,
    "cross_entropy": cross_entropy,
    "bce": with_target(functional.binary_cross_entropy_with_logits),
    "mse": with_target(functional.mse_loss),
    "mae": with_target(functional.l1_loss),
    "huber": with_target(functional.huber_loss),
    "kl_normal": kl_normal,
}


class Function(nn.Module):
    def __init__(self, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.function(*inputs)


class Parameter(nn.Module):
    def __init__(self, shape: list[int]) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.02 * torch.randn(shape))

    def forward(self, x: Tensor) -> Tensor:
        return channels_first(self.weight.expand(len(x), *self.weight.shape))


def over_channels(module: nn.Module, x: Tensor) -> nn.Module:
    """For a module that works on the last axis."""
    if x.dim() != 4:
        return module
    return nn.Sequential(Function(channels_last), module, Function(channels_first))


def convolution(layer: Layer, channels: int) -> nn.Module:
    kernel = layer.pair("kernel", 1)
    sizes = channels, layer.options["filters"], kernel, layer.pair("stride", 1)
    common = {
        "dilation": layer.pair("dilation", 1),
        "groups": layer.options.get("groups", 1),
        "bias": layer.options.get("bias", True),
    }
    if layer.kind == "conv":
        (top, bottom), (left, right) = layer.padding(kernel)
        if (top, left) == (bottom, right):
            return nn.Conv2d(*sizes, (top, left), **common)
        return nn.Sequential(nn.ZeroPad2d((left, right, top, bottom)), nn.Conv2d(*sizes, **common))
    cuts = layer.cropping(kernel)
    return nn.ConvTranspose2d(*sizes, [a for a, _ in cuts], [a - b for a, b in cuts], **common)


def pool(layer: Layer) -> nn.Module:
    size = layer.pair("size", 2)
    padding = [before for before, _ in layer.padding(size)]
    module = nn.MaxPool2d if layer.kind == "max_pool" else nn.AvgPool2d
    return module(size, layer.pair("stride", size), padding)


def batch_norm(x: Tensor) -> nn.Module:
    if x.dim() == 3:
        return nn.Sequential(Function(as_image), nn.BatchNorm2d(x.shape[2]), Function(as_sequence))
    return (nn.BatchNorm2d if x.dim() == 4 else nn.BatchNorm1d)(x.shape[1])


def embedding(options: Record, classes: int | None) -> nn.Module:
    module = nn.Embedding(options.get("count", classes), options["size"])
    nn.init.normal_(module.weight, std=options.get("std", 1))
    return module


def reshape(shape: list[int]) -> nn.Module:
    if len(shape) == 3:
        return Function(lambda x: x.reshape(len(x), shape[2], shape[0], shape[1]))
    return Function(lambda x: channels_last(x).reshape(len(x), *shape))


def sequence_makers(layer: Layer, x: Tensor) -> dict[str, Callable[[], nn.Module]]:
    options, channels = layer.options, x.shape[channel_axis(x)]
    activation = layer.hidden_activation
    size = layer.pair("size", 1) if layer.kind == "patches" else ()
    return {
        "lstm": lambda: Recurrent(nn.LSTM, options, channels),
        "gru": lambda: Recurrent(nn.GRU, options, channels),
        "attention": lambda: Attention(options, channels, options.get("dropout", 0)),
        "transformer": lambda: Transformer(
            options, channels, make_module(activation, x, None) if activation else nn.GELU()
        ),
        "positions": lambda: Positions(options, x.shape[1], channels),
        "class_token": lambda: ClassToken(channels),
        "patches": lambda: Patches(
            channels, options["units"], size, size, bias=options.get("bias", True)
        ),
        "step": lambda: Function(lambda u: u[:, options["index"]]),
    }


def make_module(layer: Layer, x: Tensor, classes: int | None) -> nn.Module:
    """`x` is an example of the layer's first input, and `classes` that of the field it reads."""
    if layer.kind.endswith("1d"):
        module = make_module(layer.on_one_line(), as_image(x), classes)
        return nn.Sequential(Function(as_image), module, Function(as_sequence))
    options, channels = layer.options, x.shape[channel_axis(x)]
    makers: dict[str, Callable[[], nn.Module]] = {
        "dense": lambda: over_channels(
            nn.Linear(channels, options["units"], options.get("bias", True)), x
        ),
        "conv": lambda: convolution(layer, channels),
        "conv_transpose": lambda: convolution(layer, channels),
        "embedding": lambda: embedding(options, classes),
        "parameter": lambda: Parameter(options.get("shape", channels_last(x).shape[1:])),
        "flatten": nn.Flatten,
        "reshape": lambda: reshape(options["shape"]),
        "transpose": lambda: Function(lambda u: channels_first(channels_last(u).mT)),
        "upsample": lambda: nn.Upsample(scale_factor=layer.pair("size", 2)),
        "concat": lambda: Function(concat),
        "max_pool": lambda: pool(layer),
        "avg_pool": lambda: pool(layer),
        "global_avg_pool": lambda: Function(lambda u: u.mean(place_axes(u))),
        "global_max_pool": lambda: Function(lambda u: u.amax(place_axes(u))),
        "batch_norm": lambda: batch_norm(x),
        "layer_norm": lambda: over_channels(
            nn.LayerNorm(channels, bias=options.get("bias", True)), x
        ),
        "rms_norm": lambda: over_channels(nn.RMSNorm(channels), x),
        "group_norm": lambda: nn.GroupNorm(options["groups"], channels),
        "dropout": lambda: nn.Dropout(options.get("rate", 0.5)),
        "leaky_relu": lambda: nn.LeakyReLU(options.get("slope", 0.01)),
        "gelu": lambda: nn.GELU(options.get("approximate", "none")),
    }
    makers |= sequence_makers(layer, x)
    if layer.kind in makers:
        return makers[layer.kind]()
    if layer.kind in ACTIVATIONS:
        return Function(ACTIVATIONS[layer.kind])
    raise NotImplementedError(f"the PyTorch peer has no layer '{layer.kind}'")


class Loss(nn.Module):
    """A model's loss on a batch. Its modules are sized by a first pass over `example`."""

    def __init__(self, model: Model, example: Record) -> None:
        super().__init__()
        self.model, self.layers = model, nn.ModuleDict()
        with torch.no_grad():
            self(example)

    def apply_layer(self, layer: Layer, inputs: list[Tensor]) -> Tensor:
        if layer.key not in self.layers:
            self.layers[layer.key] = make_module(layer, inputs[0], self.model.classes_read(layer))
            if "tied" in layer.options:
                table = self.layers[self.model.key_of(layer.options["tied"])]
                self.layers[layer.key].weight = table.weight
        return self.layers[layer.key](*inputs)

    def forward(self, fields: Record) -> Tensor:
        x = fields["x"]

        def randn(like: Any) -> Tensor:
            if isinstance(like, Tensor):
                return torch.randn_like(like)
            return torch.randn(len(x), like, device=x.device)

        return self.model.loss(fields, {**FUNCTIONS, "randn": randn}, self.apply_layer).mean()
