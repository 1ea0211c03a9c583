#!/usr/bin/env bash
# Installs missing packages, builds, and runs the tests. Any arguments go to make, as in
# `test.sh TESTS=config/`.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh build test
exec make --no-print-directory -j"$(nproc)" test "$@"
