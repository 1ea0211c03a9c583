#!/usr/bin/env bash
# learning-rates.sh CONFIG RATE... trains once at each rate, and lists them by held-out loss.
# Run it again after an interruption, and it does only what is left.
set -euo pipefail

config=$1
for rate in "${@:2}"; do
    "${NNTRAIN:-./nntrain}" "$config" "optimizer.lr=$rate" --out "runs/lr-$rate" --resume --json |
        jq -r --arg rate "$rate" \
            'select(.event == "end") | .best.metrics // .metrics | [$rate, (.val // .test).loss] | @tsv'
done | sort -g -k 2
