#!/usr/bin/env bash
# gates.sh [-j JOBS] [-d FOLDER] [NAME...] [KEY=VALUE...] trains the reference workloads, or those
# named, and prints a line for each: whether it reached its gate, and the figure. It needs jq.
#
#   -j JOBS    trains this many at once
#   -d FOLDER  holds mnist/, fashion-mnist/, cifar10/ and ising/ (default: data). A workload whose
#              data is not there is skipped.
#   KEY=VALUE  goes to every run: device=cpu, engine=library
# shellcheck disable=SC2016,SC2317,SC2329 # jq's variables; functions that are called by name
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
nntrain=$root/nntrain
all=(cifar10_resnet18 cifar10_resnet9 fashion_resnet9 ising_gan mnist_conv mnist_mlp
    mnist_conv_plateau scores banana_hint ising_encoder mnist_fast cifar10_speedrun)

usage() {
    echo "usage: gates.sh [-j JOBS] [-d FOLDER] [NAME...] [KEY=VALUE...]; names: ${all[*]}" >&2
    exit 2
}

jobs=1 data=$root/data names=() overrides=()
while getopts j:d: option; do
    case $option in
    j) jobs=$OPTARG ;;
    d) data=$OPTARG ;;
    *) usage ;;
    esac
done
[[ $jobs =~ ^[1-9][0-9]*$ ]] || usage
for word in "${@:OPTIND}"; do
    if [[ $word == *=* ]]; then
        overrides+=("$word")
    else
        [[ " ${all[*]} " == *" $word "* ]] || usage
        names+=("$word")
    fi
done
((${#names[@]})) || names=("${all[@]}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A gate is a function that prints "pass", "FAIL" or "skipped", and then why.

# needs SET COMMAND ends the gate if that data set is absent.
needs() {
    [[ ! -d $data/$1 ]] || return 0
    echo "skipped $data/$1 does not exist; run $2"
    exit 0
}

# train CONFIG RUN [KEY=VALUE...] prints the run's `end` event.
train() {
    "$nntrain" "$root/configs/$1.yaml" "${@:3}" "${overrides[@]}" --out "$work/$2" --json --quiet |
        jq -c 'select(.event == "end")'
}

# judge PROGRAM gives jq the events as an array. The program yields [passed, text].
judge() {
    jq -rs 'def median: sort | .[length / 2 | floor];
            def short: . * 1000 | round / 1000;
            def percent: "\(. * 10000 | round / 100)%";
            '"$1"' | (if .[0] then "pass " else "FAIL " end) + .[1]'
}

# accuracy_gate CONFIG SET LABEL PATH LEAST
accuracy_gate() {
    needs "$2" "scripts/get-data.sh $2"
    train "$1" "$1" "data.path=$data/$2" | judge ".[0] | [$4 >= $5,
        \"$3 accuracy \($4 | percent), gate \($5 | percent), in \(.seconds | short) s\"]"
}

gate_mnist_conv() { accuracy_gate mnist_conv mnist test .metrics.test.accuracy 0.986; }
gate_mnist_mlp() { accuracy_gate mnist_mlp mnist val .metrics.val.accuracy 0.955; }
gate_mnist_conv_plateau() { accuracy_gate mnist_conv_plateau mnist best .best.value 0.99; }
gate_cifar10_resnet9() { accuracy_gate cifar10_resnet9 cifar10 test .metrics.test.accuracy 0.94; }
gate_cifar10_resnet18() { accuracy_gate cifar10_resnet18 cifar10 test .metrics.test.accuracy 0.94; }

# Single runs differ by about 0.15%, so the gate is on a mean. Tune with seeds under 100.
gate_cifar10_speedrun() {
    needs cifar10 "scripts/get-data.sh cifar10"
    for seed in {101..120}; do
        train cifar10_speedrun "speedrun-$seed" "data.path=$data/cifar10" "seed=$seed"
    done | judge '(map(.seconds) | median | short) as $seconds | map(.metrics.test.accuracy) |
        (add / length) as $mean | [length == 20 and $mean >= 0.94,
        "mean test accuracy \($mean | percent) of \(length) seeds, gate 94%; from " +
        "\(min | percent) to \(max | percent), in a median of \($seconds) s"]'
}

checksum() { "$nntrain" info "$work/$1" --json | jq -r .tensor_checksum; }

# A second run, stopped part way and resumed, must end in the same tensors.
gate_fashion_resnet9() {
    needs fashion-mnist "scripts/get-data.sh fashion-mnist"
    local path=data.path=$data/fashion-mnist events same=false
    events=$(
        train fashion_resnet9 fashion "$path"
        train fashion_resnet9 fashion-again "$path" train.time_limit=1s
        train fashion_resnet9 fashion-again "$path" --resume
    )
    [[ $(checksum fashion) != "$(checksum fashion-again)" ]] || same=true
    judge "(.[1].reason == \"time_limit\" and $same) as \$exact | .[0].metrics.test.accuracy |
        [. >= 0.943 and \$exact,
         \"test accuracy \(percent), gate 94.3%; repeats and resumes exactly: \(\$exact)\"]" <<<"$events"
}

gate_mnist_fast() {
    needs mnist "scripts/get-data.sh mnist"
    for seed in {1..10}; do
        train mnist_fast "mnist_fast-$seed" "data.path=$data/mnist" "seed=$seed"
    done | judge '(map(.seconds) | median | short) as $seconds | map(.metrics.test.accuracy) |
        (map(select(. >= 0.99)) | length) as $good | [$good >= 9,
        "\($good) of \(length) seeds reach 99%, gate 9; from \(min | percent) to " +
        "\(max | percent), in a median of \($seconds) s"]'
}

gate_scores() {
    train scores scores >/dev/null
    "$nntrain" predict "$work/scores" "$root"/data/scores/*.png --json >"$work/predictions"
    "$nntrain" eval "$work/scores" --split train --json | cat - "$work/predictions" |
        judge '.[0].accuracy as $fit | (.[1:] | map(.label) | unique) as $labels |
            [$fit == 1 and $labels == [1, 2.5, 4],
            "train accuracy \($fit | percent), gate 100%; predicts \($labels)"]'
}

# The data's entropy is 2.457, so a loss well under that means a wrong log-determinant.
gate_banana_hint() {
    for seed in {1..5}; do
        train banana_hint "banana_hint-$seed" "seed=$seed" callbacks.evaluate.samples=100000
    done | judge 'map(.metrics.val.loss) | [length == 5 and median < 3.3 and min >= 2.43,
        "median NLL \(median | short), gate 3.3; lowest \(min | short), floor 2.43"]'
}

# Two gates need the GAN, and the first to ask trains it.
train_ising_gan() {
    needs ising "scripts/ising.py make"
    {
        flock 9
        train ising_gan ising_gan "data.path=$data/ising" --resume >/dev/null
    } 9>"$work/ising_gan.lock"
}

gate_ising_gan() {
    local verdict=pass
    train_ising_gan
    "$nntrain" predict "$work/ising_gan" --input "y=$data/ising/temperatures.npy" \
        -o "$work/spins.npy" >&2
    "$root/scripts/ising.py" --data "$data/ising" score "$work/spins.npy" >"$work/score" ||
        verdict=FAIL
    grep '^mean error' "$work/score" | sed "s/^/$verdict /"
}

# generator_sum RUN prints a checksum of the generator's tensors, and fails if there are none.
generator_sum() {
    local file=$work/$1/last.safetensors header start size
    header=$(od -An -N8 -tu8 "$file")
    dd if="$file" iflag=skip_bytes,count_bytes skip=8 count=$((header)) status=none |
        jq -re 'to_entries | sort_by(.key)[] | select(.key | startswith("generator.")) |
            .value.data_offsets | "\(.[0]) \(.[1] - .[0])"' |
        while read -r start size; do
            dd if="$file" iflag=skip_bytes,count_bytes skip=$((8 + header + start)) count="$size" \
                bs=1M status=none
        done | sha256sum
}

gate_ising_encoder() {
    local end before after frozen=false
    train_ising_gan
    end=$(train ising_encoder ising_encoder "data.path=$data/ising" "weights.file=$work/ising_gan")
    before=$(generator_sum ising_gan)
    after=$(generator_sum ising_encoder)
    [[ $before != "$after" ]] || frozen=true
    judge ".[0].metrics.val.mse | [. < 1.6 and $frozen,
        \"val mse \(short), gate 1.6; generator unchanged: $frozen\"]" <<<"$end"
}

# Runs in the background, where a failing command ends the gate's subshell and not this script.
check() {
    local verdict text
    set +e
    (
        set -e
        shopt -s inherit_errexit
        "gate_$1"
    ) >"$work/$1.out" 2>"$work/$1.log"
    # shellcheck disable=SC2181 # as a condition, the subshell would ignore `set -e`
    if (($? != 0)); then
        text=$(grep -m 1 '^nntrain: ' "$work/$1.log" || tail -n 1 "$work/$1.log")
        echo "FAIL $text" >"$work/$1.out"
    fi
    read -r verdict text <"$work/$1.out"
    printf '%-8s %-19s %s\n' "$verdict" "$1" "$text"
    [[ $verdict == pass || $verdict == skipped ]] || touch "$work/failed"
}

for name in "${names[@]}"; do
    while (($(jobs -rp | wc -l) >= jobs)); do
        wait -n || true
    done
    # The time of these is part of their results, so each has the device to itself.
    [[ $name != @(mnist_fast|cifar10_speedrun) ]] || wait
    check "$name" &
    [[ $name != @(mnist_fast|cifar10_speedrun) ]] || wait
done
wait
[[ ! -e $work/failed ]]
