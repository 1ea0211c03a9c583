# What the tests of runs share. The shell's `set -e` ends a test at the first command that fails.

export DEVICE=cpu
export EPERM=1 EIO=5 EACCES=13 ENOSPC=28

# Makes the configs that follow ask for a GPU. Without one it skips the test, or under
# NNTRAIN_REQUIRE_GPU fails it.
use_gpu() {
    DEVICE=cuda
    "$NNTRAIN" info --json | jq -e '(.gpus | length) > 0 and .gpu_problem == null' >/dev/null && return
    [[ -z ${NNTRAIN_REQUIRE_GPU:-} ]] || fail "there is no GPU"
    skip "needs a GPU"
}

# Writes tiny.yaml: 3 epochs of 7 steps, the last of each a short batch, with 40 samples held out.
# The clock starts no evaluation after step 1, so a slow run logs what a fast one does.
tiny_config() {
    [[ -d digits ]] || {
        mkdir digits
        gzip -dc "$ROOT/data/mnist-sample/t10k-images-idx3-ubyte.gz" >digits/train-images-idx3-ubyte
        gzip -dc "$ROOT/data/mnist-sample/t10k-labels-idx1-ubyte.gz" >digits/train-labels-idx1-ubyte
    }
    cat >tiny.yaml <<END
device: $DEVICE
threads: 1
data: {path: digits, holdout: 0.04, limit: 100}
model:
  - {type: conv, filters: 4, kernel: 4, stride: 4, activation: relu}
  - flatten
  - {type: dropout, rate: 0.1}
  - {type: dense, units: classes}
loss: cross_entropy
metrics: [accuracy]
optimizer: {type: adam, lr: 1e-2}
train: {epochs: 3, batch_size: 16}
callbacks: {evaluate: {every: [1 epoch, 1h]}}
END
}

# Writes speedrun.yaml, which has the features of configs/cifar10_speedrun.yaml on tiny.yaml's data.
speedrun_config() {
    tiny_config
    cat >speedrun.yaml <<END
extends: tiny.yaml
precision: fp32
data: {augment: [{type: flip, alternate: true}, {type: translate, pixels: 1, edges: reflect}]}
test_augment: [flip, translate]
model:
  - {type: conv, name: stem, filters: 8, kernel: 2, stride: 4, init: whiten, activation: tanh}
  - {type: conv, filters: 8, kernel: 3, init: identity, activation: tanh}
  - flatten
  - {type: dense, name: head, units: classes}
freeze: stem.weight
optimizer:
  type: muon
  lr: 0.05
  ns_steps: 2
  normalize_weights: true
  groups:
    - {match: [head, "*.bias"], type: sgd, lr: 0.1, momentum: 0.5, schedule: {type: linear, end: 30 steps}}
END
}

# Writes a tiny.yaml that trains a GPT on verse.txt: 3 epochs of 7 steps, as above.
text_config() {
    local line
    for line in {1..12}; do echo "$line café au lait, s'il vous plaît"; done >verse.txt
    cat >tiny.yaml <<END
device: $DEVICE
threads: 1
data: {path: verse.txt, text: {window: 8, stride: 3}, holdout: 0.1, limit: 100}
model:
  - {type: embedding, size: 16, std: 0.3, name: tokens}
  - positions
  - {type: transformer, heads: 2, causal: true, dropout: 0.1}
  - {type: dense, units: classes, tied: tokens}
loss: cross_entropy
metrics: [perplexity]
optimizer: {type: adam, lr: 1e-2}
train: {epochs: 3, batch_size: 16}
callbacks:
  evaluate: {every: [1 epoch, 1h]}
  sample: {every: 2 epochs, prompt: "1 café", tokens: 12}
END
}

# tiny STATUS ARGUMENT... trains tiny.yaml.
tiny() {
    [[ -f tiny.yaml ]] || tiny_config
    expect_status "$1" "$NNTRAIN" tiny.yaml "${@:2}"
}

# faulty 'CALL GLOB N ACTION' COMMAND... runs a program under tests/preload/faults.c.
faulty() {
    rm -f fired
    FAULT=$1 FAULT_FIRED=fired LD_PRELOAD=${FAULTS:-$ROOT/build/faults.so} \
        ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 "${@:2}"
}

# expect_json FILE FILTER: the filter, given all of the file's values as an array, is true.
expect_json() {
    jq -es "$2" "$1" >/dev/null || fail "not true of $1: $2"$'\n'"$(tail -n 40 "$1")"
}

# tensors RUN prints the bytes after a checkpoint's header.
tensors() {
    local file=$1
    [[ -f $file ]] || file=$1/last.safetensors
    tail -c "+$(($(od -An -tu8 -N8 "$file") + 9))" "$file"
}

expect_same_tensors() {
    tensors "$1" >first.bin
    tensors "$2" >second.bin
    if [[ ! -s first.bin ]] || ! cmp -s first.bin second.bin; then
        fail "$1 and $2 have different tensors"
    fi
}

# The train and eval events, less what the clock decides.
history_of() {
    jq -c 'select(.event == "train" or .event == "eval") | del(.seconds, .samples_per_second)' \
        "$1/metrics.jsonl"
}

expect_same_run() {
    expect_same_tensors "$1" "$2"
    diff <(history_of "$1") <(history_of "$2") >&2 || fail "$1 and $2 have different logs"
}

expect_files() {
    local found
    found=$(cd "$1" && echo *)
    [[ $found == "${*:2}" ]] || fail "$1 holds $found, not ${*:2}"
}

# flip_byte FILE OFFSET; a negative offset counts from the end.
flip_byte() {
    local at=$(($2 < 0 ? $(wc -c <"$1") + $2 : $2))
    printf '%b' "$(printf '\\x%02x' $(($(od -An -tu1 -j "$at" -N1 "$1") ^ 1)))" |
        dd of="$1" bs=1 seek="$at" conv=notrunc status=none
}

# await COMMAND... tries it until it succeeds.
await() {
    local tries
    for ((tries = 0; tries < 12000; tries++)); do
        "$@" 2>/dev/null && return
        sleep 0.01
    done
    fail "never true: $*"
}
