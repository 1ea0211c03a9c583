#!/usr/bin/env bash
# check-published.sh [NAME...] fetches published models, and compares what nntrain makes of them
# with what their own libraries did, as tests/published/NAME.json records. The default is the
# smallest model of each architecture. MODELS is the folder for them, by default build/models; a
# model that is there already is not fetched.
set -euo pipefail
cd "$(dirname "$0")/../.."

nntrain=${NNTRAIN:-./nntrain}
models=${MODELS:-build/models}
(($#)) || set -- resnet18.a1_in1k vit-base-patch16-224 all-MiniLM-L6-v2 \
    distilbert-base-uncased-finetuned-sst-2-english distilgpt2 SmolLM2-135M-Instruct
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
    echo "$name: $*" >&2
    exit 1
}

recorded() {
    jq -j "$1 // empty" "tests/published/$name.json"
}

data_start() {
    echo $((10 + $(od -An -tu2 -j8 -N2 "$1")))
}

# numbers FILE STRIDE COUNT prints evenly spaced floats of an NPY file.
numbers() {
    local start
    start=$(data_start "$1")
    od -An -v -tf4 -w$((4 * $2)) -j"$start" -N$((4 * $2 * ($3 - 1) + 4)) "$1" | awk '{ print $1 }'
}

# The error, as a share of the largest output.
check_outputs() {
    local error
    numbers "$work/out.npy" "$(recorded .stride)" "$(recorded '.values | length')" >"$work/found"
    error=$(jq --slurpfile found "$work/found" \
        '([.values, $found] | transpose | map(.[0] - .[1] | fabs) | max) / .scale' \
        "tests/published/$name.json")
    jq -en "$error < 1e-4" >/dev/null || fail "the outputs differ by $error of their scale"
    echo "$name: within $error of $(recorded .by)"
}

check_photo() {
    local top
    "$nntrain" predict "$work/model.yaml" "$(recorded .photo)" -o "$work/out.npy" --quiet >/dev/null
    check_outputs
    top=$(od -An -v -tf4 -j"$(data_start "$work/out.npy")" "$work/out.npy" |
        jq -sc 'to_entries | sort_by(-.value) | map(.key)[:5]')
    [[ $top == "$(recorded '.top | tojson')" ]] || fail "the top five are $top"
}

# The text is shorter than 40 tokens, so it is padded too.
check_text() {
    recorded .text >"$work/text.txt"
    "$nntrain" predict "$work/model.yaml" "$work/text.txt" 'data.fields.x.shape=[40]' \
        -o "$work/out.npy" --quiet >/dev/null
    check_outputs
    [[ -n $(recorded .prompt) ]] || return 0
    "$nntrain" generate "$work/model.yaml" --prompt "$(recorded .prompt)" --tokens 50 \
        --temperature 0 >"$work/greedy"
    [[ $(<"$work/greedy") == "$(recorded .greedy)" ]] || fail "it wrote: $(<"$work/greedy")"
    echo "$name: the same greedy text"
}

for name; do
    [[ -f $models/$name/config.json ]] || scripts/get-model.sh "$(recorded .model)" "$models/$name"
    "$nntrain" draft --from "$models/$name" >"$work/model.yaml"
    if [[ -n $(recorded .photo) ]]; then check_photo; else check_text; fi
done
