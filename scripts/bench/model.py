"""A config's layers, networks and loss, as a model that either peer can run.

This file knows how layers are wired. torch_layers.py and jax_layers.py know what each one does.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from expressions import Expression, expression, names_in
from nets import Net, Record

# The options whose values are words. Any other text is arithmetic.
WORD_OPTIONS = {
    "type",
    "name",
    "from",
    "init",
    "order",
    "approximate",
    "tied",
    "kind",
    "norm",
    "output",
}
PADDING_WORDS = ("same", "valid", "causal")
BARE_LOSSES = {"cross_entropy", "bce", "mse", "mae", "huber"}
# These are the options that change the work of a step. The peers follow no schedule.
OPTIMIZER_DEFAULTS = {
    "lr": 1e-3,
    "momentum": 0,
    "nesterov": False,
    "weight_decay": 0,
    "clip_norm": 0,
}


@dataclass
class Layer:
    key: str  # unique in the model
    kind: str
    options: Record
    sources: list[str]
    activation: "Layer | None"
    hidden_activation: "Layer | None"
    layers: "list[Layer]"
    shortcut: "list[Layer]"
    value: Expression | None

    def pair(self, option: str, default: int | tuple[int, ...]) -> tuple[int, ...]:
        value = self.options.get(option, default)
        return (value, value) if isinstance(value, int) else tuple(value)

    def on_one_line(self) -> "Layer":
        """A one-dimensional convolution or pool, as that of an image one pixel high."""
        across = {"kernel": 1, "size": 1, "stride": 1, "dilation": 1, "padding": 0}
        options = {"size": 2} | self.options
        for option, neutral in across.items():
            if isinstance(options.get(option), int):
                options[option] = [neutral, options[option]]
        return replace(self, kind=self.kind.removesuffix("1d"), options=options)

    def padding(self, size: tuple[int, ...]) -> list[tuple[int, int]]:
        """Before and after each axis, for a window of that size."""
        padding = self.options.get("padding", "valid")
        if padding == "valid":
            return [(0, 0)] * len(size)
        if padding not in PADDING_WORDS:
            return [(border, border) for border in self.pair("padding", 0)]
        reaches = [(k - 1) * d for k, d in zip(size, self.pair("dilation", 1), strict=True)]
        if padding == "causal":
            return [(reach, 0) for reach in reaches]
        return [(reach // 2, reach - reach // 2) for reach in reaches]

    def cropping(self, size: tuple[int, ...]) -> list[tuple[int, int]]:
        """What a transposed convolution cuts from its result, before and after each axis."""
        if self.options.get("padding") != "same":
            return self.padding(size)
        axes = zip(self.padding(size), self.pair("stride", 1), strict=True)
        overlaps = [before + after + 1 - stride for (before, after), stride in axes]
        return [(overlap - overlap // 2, overlap // 2) for overlap in overlaps]


# Gives a plain layer's result for its inputs. A layer that is applied again shares its weights.
Apply = Callable[[Layer, list[Any]], Any]


def run_layers(layers: list[Layer], x: Any, names: Record, apply: Apply) -> Any:
    """Adds each named layer's result to `names`."""
    for layer in layers:
        inputs = [names[source] for source in layer.sources] or [x]
        if layer.kind == "sequence":
            x = run_layers(layer.layers, inputs[0], names, apply)
        elif layer.kind == "residual":
            x = run_layers(layer.layers, inputs[0], names, apply)
            x = x + run_layers(layer.shortcut, inputs[0], names, apply)
        elif layer.kind == "add":
            x = sum(inputs[1:], inputs[0])
        elif layer.value is not None:
            x = layer.value({**names, "input": inputs[0]})
        else:
            x = apply(layer, inputs)
        if layer.activation is not None:
            x = apply(layer.activation, [x])
        if "name" in layer.options:
            names[layer.options["name"]] = x
    return x


class Model:
    def __init__(self, net: Net) -> None:
        config = net.config
        classes = net.facts["fields"].get("y", {}).get("classes")
        self.numbers: Record = {"classes": classes}
        for name, value in config.get("vars", {}).items():
            self.numbers[name] = self.number(value)

        terms = config["loss"].values() if isinstance(config["loss"], dict) else [config["loss"]]
        loss = " + ".join(f"{t}(output, y)" if t in BARE_LOSSES else f"({t})" for t in terms)
        self.loss_expression = expression(loss)
        needed = names_in(loss)
        self.outputs: list[tuple[str, Expression]] = []
        for name, text in reversed(config.get("outputs", {}).items()):
            if name in needed:
                self.outputs.insert(0, (name, expression(text)))
                needed |= names_in(text)

        self.layers = self.read_layers(config.get("model", []), "model")
        self.networks = {}
        for name, network in config.get("networks", {}).items():
            network = network if isinstance(network, dict) else {"layers": network}
            layers = self.read_layers(network["layers"], name)
            self.networks[name] = network.get("inputs", ["x"]), layers
        # nntrain's losses take the logits from before a last softmax or sigmoid.
        for layers in [self.layers, *(layers for _, layers in self.networks.values())]:
            last = layers[-1].activation if layers else None
            if last and (last.kind == "softmax" or (last.kind == "sigmoid" and "bce" in needed)):
                layers[-1].activation = None

        needed |= {"x", *(source for layer in self.layers for source in layer.sources)}
        self.fields = {name: field for name, field in net.facts["fields"].items() if name in needed}

        optimizer = config.get("optimizer", {})
        optimizer = {"type": optimizer} if isinstance(optimizer, str) else optimizer
        self.optimizer = {"type": optimizer.get("type", "adam")} | {
            key: self.number(optimizer.get(key, default))
            for key, default in OPTIMIZER_DEFAULTS.items()
        }

    def number(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.number(item) for item in value]
        if not isinstance(value, str) or value in PADDING_WORDS:
            return value
        result = expression(value)(self.numbers)
        return int(result) if result == int(result) else result

    def read_layer(self, spec: Record | str, key: str) -> Layer:
        options: Record = {"type": spec} if isinstance(spec, str) else dict(spec)
        activation, value = options.pop("activation", None), options.pop("value", None)
        hidden = options.pop("hidden_activation", None)
        holds_layers = options["type"] in ("sequence", "residual")
        layers = self.read_layers(options.pop("layers") if holds_layers else [], key)
        shortcut = self.read_layers(options.pop("shortcut", []), f"{key}_shortcut")
        sources = options.get("from", [])
        return Layer(
            key,
            options["type"],
            {k: v if k in WORD_OPTIONS else self.number(v) for k, v in options.items()},
            [sources] if isinstance(sources, str) else sources,
            self.read_layer(activation, f"{key}_activation") if activation else None,
            self.read_layer(hidden, f"{key}_hidden") if hidden else None,
            layers,
            shortcut,
            expression(value) if value else None,
        )

    def read_layers(self, specs: list[Record | str], key: str) -> list[Layer]:
        layers: list[Layer] = []
        for spec in specs:
            for _ in range(1 if isinstance(spec, str) else self.number(spec.get("repeat", 1))):
                layers.append(self.read_layer(spec, f"{key}_{len(layers)}"))
        return layers

    def key_of(self, name: str) -> str:
        return next(layer.key for layer in self.layers if layer.options.get("name") == name)

    def classes_read(self, layer: Layer) -> int | None:
        """The classes of the field that a layer reads, which size an embedding."""
        return self.fields.get(layer.sources[0] if layer.sources else "x", {}).get("classes")

    def loss(self, fields: Record, functions: Record, apply: Apply) -> Any:
        """The loss of each sample of a batch, or their mean."""
        constants = {**functions, **self.numbers}

        def network(inputs: list[str], layers: list[Layer]) -> Callable[..., Any]:
            def call(*values: Any) -> Any:
                names = {**constants, **dict(zip(inputs, values, strict=True))}
                return run_layers(layers, values[0], names, apply)

            return call

        names = {**constants, **fields}
        for name, (inputs, layers) in self.networks.items():
            names[name] = network(inputs, layers)
        names["output"] = run_layers(self.layers, fields["x"], names, apply)
        for name, output in self.outputs:
            names[name] = output(names)
        return self.loss_expression(names)
