"""What is compared. Both sides take the model's name, the batch and the optimizer from here."""

from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
ROOT = FOLDER.parent.parent

PEERS = ("torch-eager", "torch-graph", "torch-compile", "jax", "jax-graph")
MOMENTUM, WEIGHT_DECAY = 0.9, 5e-4


@dataclass(frozen=True)
class Workload:
    config: str  # from the repository's root
    shape: tuple[int, int, int]  # height, width, channels
    batch: int = 128
    steps: int = 400  # in each timed round
    precision: str = "bf16"  # the peers'; nntrain's is the config's, and is never lower
    optimizer: str = "adam"  # or "sgd", with Nesterov momentum and weight decay
    lr: float = 1e-3
    unrolls: tuple[int, ...] = (1, 8)  # of JAX's scan; the best counts
    best: tuple[str, ...] = ("torch-compile", "jax-graph")  # the peers that may be the fastest
    simplified: tuple[str, ...] = ()  # overrides that take out what the peers do not do

    def overrides(self) -> list[str]:
        """What makes nntrain's config train as the peers do."""
        optimizer = f"type: {self.optimizer}, lr: {self.lr}"
        if self.optimizer == "sgd":
            optimizer += f", momentum: {MOMENTUM}, nesterov: true"
            optimizer += f", groups: [{{match: ['*'], weight_decay: {WEIGHT_DECAY}}}]"
        return [f"train.batch_size={self.batch}", f"optimizer={{{optimizer}}}", *self.simplified]


def resnet(config: str) -> Workload:
    return Workload(
        config,
        (32, 32, 3),
        batch=512,
        steps=40,
        optimizer="sgd",
        lr=0.01,
        unrolls=(1,),
        best=("torch-compile",),
        simplified=("data.augment=null", "loss=cross_entropy"),
    )


WORKLOADS = {
    "mnist_conv": Workload("configs/mnist_conv.yaml", (28, 28, 1)),
    "mnist_mlp": Workload(
        "configs/mnist_mlp.yaml", (28, 28, 1), batch=100, lr=0.01, best=("jax-graph",)
    ),
    "banana_hint": Workload(
        "configs/banana_hint.yaml",
        (1, 1, 4),
        batch=64,
        steps=100,
        precision="tf32",
        unrolls=(1,),
        best=("jax", "jax-graph"),
    ),
    "lenet5": Workload("scripts/bench/lenet5.yaml", (28, 28, 1)),
    "strided": Workload("scripts/bench/strided.yaml", (28, 28, 1)),
    "rgb_average": Workload("scripts/bench/rgb_average.yaml", (32, 32, 3)),
    "resnet9": resnet("configs/cifar10_resnet9.yaml"),
    "resnet18": resnet("configs/cifar10_resnet18.yaml"),
}
