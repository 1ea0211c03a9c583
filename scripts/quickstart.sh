#!/usr/bin/env bash
# From a fresh clone to a trained model: installs missing packages, builds, fetches MNIST and trains
# configs/mnist_conv.yaml. Any arguments go to nntrain, as in `quickstart.sh train.epochs=2`.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh build
make -j"$(nproc)"
scripts/get-data.sh mnist ||
    echo "MNIST could not be fetched, so this run uses the sample in data/mnist-sample." >&2
exec ./nntrain configs/mnist_conv.yaml "$@"
