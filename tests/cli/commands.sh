# The command line, and the commands that train nothing.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

test_help_and_version() {
    expect_status 0 "$NNTRAIN" --version
    grep -qE '^nntrain [0-9]+\.[0-9]+\.[0-9]+$' stdout
    expect_status 0 "$NNTRAIN" --help
    if grep '.\{81\}' stdout; then fail "the help is wider than 80 columns"; fi
    local command commands
    commands=$(sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p' stdout)
    [[ $commands == train*info* ]]
    for command in $commands; do
        expect_status 0 "$NNTRAIN" "$command" --help
        expect_text stdout "Usage: nntrain $command"
        expect_text stdout "--json"
        if grep '.\{81\}' stdout; then fail "the help of $command is wider than 80 columns"; fi
        expect_text "$ROOT/docs/commands.md" "## $command"
    done
}

test_bad_usage() {
    tiny_config
    local words cause
    while IFS='|' read -r words cause; do
        # shellcheck disable=SC2086 # several words
        expect_status 2 "$NNTRAIN" $words
        expect_text stderr "$cause"
    done <<END
|Usage: nntrain
trian tiny.yaml|did you mean 'train'?
check|a config is needed
absent.yaml|absent.yaml: No such file
tiny.yaml --resum|did you mean '--resume'?
tiny.yaml --epochs 3|KEY=VALUE: train.epochs=3
tiny.yaml --learning-rate=0.1|KEY=VALUE: optimizer.lr=0.1
tiny.yaml --train.batch_size 8|KEY=VALUE: train.batch_size=8
tiny.yaml --verbose|KEY=VALUE, as in
tiny.yaml -o a|did you mean '--out'?
predict digits --out a.csv|did you mean '-o'?
draft digits --output a.yaml|did you mean '-o'?
predict digits --output a.csv|use -o a.csv
digits|nntrain draft digits -o digits.yaml
$ROOT/data/auto-mpg.csv|auto-mpg.csv -o auto-mpg.yaml
$ROOT/tests/published/tiny-bert|nntrain draft --from
tiny.yaml out=a|write --out DIR
draft digits target=a|write --target COLUMN
tiny|did you mean tiny.yaml?
test digits|did you mean 'eval'?
version|did you mean '--version'?
info tiny.yaml|'nntrain check' describes
tiny.yaml seed 3|unexpected argument 'seed'
tiny.yaml --resume digits|did you mean --resume=digits?
tiny.yaml --out|--out needs a value
tiny.yaml --out --json|--out needs a value
tiny.yaml --out a --out b|given twice
tiny.yaml --json=yes|takes no value
tiny.yaml --overwrite|needs --out
tiny.yaml --out a --overwrite --resume|not both
eval tiny.yaml --split dev|train, val or test
eval digits|it has no last.safetensors
predict digits --count 0|from 1 to
sweep tiny.yaml seed=1,2|needs --out
END
}

test_names_cannot_drive_the_terminal() {
    expect_status 2 "$NNTRAIN" $'\033[2Jgone.yaml'
    expect_text stderr '\x1b[2Jgone.yaml'
}

test_check_needs_no_gpu() {
    tiny_config
    expect_status 0 "$NNTRAIN" check - device=cuda --json --plan <tiny.yaml
    expect_json stdout '.[0] | .parameters == 2038 and .total_steps == 21 and (.plan | length) > 0
        and .samples == {train: 100, val: 40} and .layers[0].shape == [7, 7, 4]'
    expect_status 0 "$NNTRAIN" check tiny.yaml
    grep -qE '^dense1 +dense +\[10\] +1,970$' stdout
    [[ ! -e runs ]]
    expect_status 0 "$NNTRAIN" check tiny.yaml --preview grid.png
    expect_status 0 "$NNTRAIN" info grid.png --json
    expect_json stdout '.[0] | .format == "png" and .shape[0] > 28'
}

test_check_shows_how_each_column_was_read() {
    local row
    echo "id,価格,colour,sold" >shop.csv
    for row in {1..60}; do
        echo "$row,$([[ $row == *0 ]] || echo "\$$((row * 7 % 50))"),c$((row % 3)),$((row % 2))"
    done >>shop.csv
    echo '{data: shop.csv, model: [{type: dense, units: 2}], loss: cross_entropy}' >shop.yaml
    expect_status 0 "$NNTRAIN" check shop.yaml --json --quiet
    [[ ! -s stderr ]]
    expect_json stdout '.[0].columns | map([.name, .type, .width, .missing]) ==
        [["id", "id", 0, 0], ["価格", "number", 2, 6], ["colour", "category", 3, 0], ["sold", "label", 1, 0]]'
    expect_status 0 "$NNTRAIN" check shop.yaml
    grep -qE '^価格    x +number +2 +6 ' stdout
    grep -qE '^sold    y +label ' stdout
}

test_check_describes_a_model_without_a_loss() {
    "$NNTRAIN" draft --from "$ROOT/tests/published/tiny-bert" -o bert.yaml
    expect_status 0 "$NNTRAIN" check bert.yaml --json
    expect_json stdout '.[0] | .parameters > 0 and any(.layers[]; .type == "embedding") and .total_steps == null'
    expect_status 2 "$NNTRAIN" check bert.yaml --plan
}

evaluates_and_benches() {
    tiny 0 --out run --json
    cp stdout trained
    local source
    for source in run "tiny.yaml weights=run"; do
        # shellcheck disable=SC2086 # several words
        "$NNTRAIN" eval $source --json | cat trained - >both
        expect_json both '.[-2].metrics.val == (.[-1] | {loss, accuracy}) and .[-1].samples == 40'
    done
    expect_status 0 "$NNTRAIN" eval run --split train --json
    expect_json stdout '.[0] | .split == "train" and .samples == 100 and .step == 21'
    expect_status 0 "$NNTRAIN" bench tiny.yaml --json
    expect_json stdout '.[0] | .event == "bench" and .min_step_us <= .step_us and .launches > 0'
    expect_status 0 "$NNTRAIN" bench tiny.yaml --json --profile engine=library
    expect_json stdout '.[0] | .launches == (.profile.launches | length)'
    expect_json stdout '.[0].profile | all(.launches[]; .us > 0) and
        ((.layers | map(.us) | add) / .us | . > 0.999 and . < 1.001) and
        (.layers | map(-.us) | . == sort) and any(.layers[]; .layer | contains("dense1"))'
}

test_eval_and_bench() {
    evaluates_and_benches
    expect_status 0 "$NNTRAIN" eval tiny.yaml
    expect_text stderr untrained
    expect_status 2 "$NNTRAIN" eval run --split test
}

test_bench_makes_up_whole_batches() {
    local size
    for size in 9000 20000; do
        cat >made-up.yaml <<EOF
data: {fields: {x: {shape: [2]}, y: {shape: [1]}}}
model: [{type: dense, units: 1}]
loss: mse
optimizer: sgd
train: {batch_size: $size}
EOF
        expect_status 0 "$NNTRAIN" bench made-up.yaml --json
        expect_json stdout '.[-1] | .samples_per_second * .step_us / 1e6 / .batch_size | . > 0.999 and . < 1.001'
    done
}

test_eval_and_bench_gpu() {
    use_gpu
    evaluates_and_benches
}

test_info() {
    expect_status 0 "$NNTRAIN" info --json
    expect_json stdout '.[0] | .cpu_threads >= 1 and (.gpus | type) == "array"'
    tiny 0 --out run
    expect_status 0 "$NNTRAIN" info run --json
    expect_json stdout '.[0] | .step == 21 and (.tensors[] | select(.name == "conv1.weight").shape) == [4, 1, 4, 4]'
    expect_status 0 "$NNTRAIN" info digits/train-labels-idx1-ubyte --json
    expect_json stdout '.[0].arrays[0] | .shape == [1000] and .max == 9'
    expect_status 0 "$NNTRAIN" info digits
    grep -qE '^train +1000$' stdout
    printf 'size;kind\n1,5;a\n;b\n' >table.csv
    expect_status 0 "$NNTRAIN" info table.csv --json
    expect_json stdout '.[0].columns | map([.name, .type, .missing]) == [["size", "number", 1], ["kind", "text", 0]]'
    printf 'To be,\nor not to be, %s\nthat is\nthe, question, here\n' {1..9} >play.txt
    expect_status 0 "$NNTRAIN" info play.txt --json
    expect_json stdout '.[0] | .format == "text" and .lines == 36 and .bytes == 9 * 51'
    expect_status 0 "$NNTRAIN" info "$ROOT/tests/published/tiny-bert" --json
    expect_json stdout '.[0] | .format == "published model" and any(.tensors[]; .shape == [256, 8])'
    flip_byte run/last.safetensors -1
    expect_status 2 "$NNTRAIN" info run
    expect_text stderr damaged
}

# statistics RUN NAME prints what info says of one tensor.
statistics() {
    "$NNTRAIN" info "$1" --json | jq -c --arg name "$2" '.tensors[] | select(.name == $name) | del(.name)'
}

test_weights_start_a_run() {
    tiny 0 --out base
    tiny 0 --out tuned 'weights={file: base, match: ["!dense1.*"]}' 'freeze=[conv1]' model.dense1.bias=false
    expect_text stderr "not used from base/last.safetensors: dense1.weight, dense1.bias"
    expect_json tuned/metrics.jsonl '.[0].step == 0'
    [[ $(statistics base conv1.weight) == "$(statistics tuned conv1.weight)" ]]

    # A checkpoint stands alone: what its config names is not opened again.
    mv base moved
    expect_status 0 "$NNTRAIN" eval tuned

    tiny 2 weights=moved model.conv1.filters=5
    expect_text stderr "conv1.weight is [4, 1, 4, 4] in moved/last.safetensors, but the model needs [5, 1, 4, 4]"
    tiny 2 weights=moved model.dense1.name=head
    expect_text stderr "has no tensor head.weight"
    tiny 2 'weights={file: moved, match: [cnv1]}'
    expect_text stderr "'cnv1' matches none"
}

test_weights_lose_a_prefix() {
    tiny 0 --out nested 'model=[flatten, {type: sequence, name: body, layers: [{type: dense, units: 10}]}]'
    local flat='model=[flatten, {type: dense, units: 10}]'
    tiny 2 "$flat" weights=nested
    expect_text stderr "try weights.strip=body."
    expect_status 0 "$NNTRAIN" eval tiny.yaml "$flat" 'weights={file: nested, strip: body.}' --json
    if grep "no effect" stderr; then fail "the prefix was of use"; fi
    cat nested/metrics.jsonl stdout >both
    expect_json both '.[-1].loss == .[-2].metrics.val.loss'
}

test_idle_weights_options_are_reported() {
    tiny 0 --out base
    expect_status 0 "$NNTRAIN" check tiny.yaml 'weights={file: base, strip: module.}'
    expect_text stderr "weights.strip has no effect"
    expect_status 2 "$NNTRAIN" check tiny.yaml 'weights={file: base, match: ["!*"]}'
    expect_text stderr "weights.match leaves out every tensor"
}

test_fine_tuning_by_following_the_advice() {
    tiny 0 --out base
    local words=(weights=base data.path="$ROOT/data/scores/scores.csv" data.holdout=0 freeze=conv1)
    tiny 2 "${words[@]}"
    expect_text stderr "'data.fields.x.shape=[28, 28, 1]'"
    words+=('data.fields.x.shape=[28, 28, 1]')
    tiny 2 "${words[@]}"
    expect_text stderr "'weights.match=!dense1'"
    tiny 0 "${words[@]}" 'weights.match=!dense1'
    grep -qE '^training [0-9,]+ of [0-9,]+ parameters' stderr
    expect_text stderr "nothing is evaluated; data.holdout=0.2"
}

test_a_wrong_operand_is_told_what_to_type() {
    tiny 0 --out runs/first
    cp tiny.yaml first.yaml
    printf 'PK\3\4 as torch.save writes' >model.pt
    local words advice
    while IFS='|' read -r words advice; do
        # shellcheck disable=SC2086 # several words
        expect_status 2 "$NNTRAIN" $words
        expect_text stderr "$advice"
    done <<END
predict first digits|did you mean runs/first?
predict first.yaml digits|such as runs/first
eval runs|name one of the runs in it, such as runs/first
export digits -o a.onnx|digits is not a run directory with a checkpoint
predict tiny.yaml digits|give a checkpoint or a run directory
eval tiny.yaml weights=model.pt|safetensors.torch.save_file
runs/first --resume|nntrain runs/first/config.yaml --resume=runs/first
eval runs/first --split test|data.test=PATH
END
    expect_status 0 "$NNTRAIN" runs/first/config.yaml --resume=runs/first
    expect_text stderr "already finished"
}
