# Training: events, callbacks, repeatability, and what is refused before step 1.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

test_a_run_tells_its_story() {
    tiny 0 --json data.test=digits
    cmp stdout runs/tiny/metrics.jsonl
    expect_files runs/tiny best.safetensors config.yaml events.out.tfevents.nntrain last.safetensors metrics.jsonl
    expect_json stdout 'map("\(.event) \(.step)") == ["start 0", "eval 1", "train 7", "eval 7",
        "train 14", "eval 14", "train 21", "eval 21", "eval 21", "checkpoint 21", "end 21"]'
    expect_json stdout '.[0] | .parameters == 2038 and .out == "runs/tiny" and .device == "cpu"'
    expect_json stdout '.[6].loss < .[2].loss and .[6].epoch == 3 and .[6].lr == 0.01'
    expect_json stdout '[.[7, 8] | .split, .samples] == ["val", 40, "test", 1000]'
    expect_json stdout '.[-1].reason == "epochs" and .[-1].metrics.test.accuracy == .[8].accuracy
        and .[8].accuracy > 0.4'
}

test_results_go_to_stdout_and_progress_to_stderr() {
    tiny 0
    expect_text stdout "finished at step 21"
    expect_text stderr "epoch 3/3  step 21  train  loss"
    if grep -q $'[\033\r]' stdout stderr; then fail "a pipe got terminal codes"; fi
    tiny 0 --quiet
    expect_text stdout "saved  runs/tiny-2"
    [[ ! -s stderr ]] || fail "--quiet printed $(cat stderr)"
}

test_a_terminal_gets_a_bar() {
    command -v script >/dev/null || skip "needs script(1)"
    tiny_config
    local command="'$NNTRAIN' tiny.yaml train.epochs=100000 train.time_limit=0.3s"
    TERM=xterm NO_COLOR='' script -qec "$command" /dev/null >colour
    grep -qE '% \[#[-#]*\]  (0\.[0-9]+ s|[0-9.]+ [mu]s) left' colour ||
        fail "the bar does not count down to the time limit"
    expect_text colour $'\033[1m'
    TERM=xterm NO_COLOR=1 script -qec "$command" /dev/null >plain
    expect_text plain "reached the time limit"
    if grep -q $'\033\\[[0-9;]*m' plain; then fail "NO_COLOR was not honoured"; fi
}

test_the_bar_fits_the_terminal_in_whole_fields() {
    command -v script >/dev/null || skip "needs script(1)"
    tiny_config
    local columns command="'$NNTRAIN' tiny.yaml train.epochs=100000 train.time_limit=0.5s"
    for columns in 40 80; do
        TERM=xterm script -qec "stty cols $columns; $command" /dev/null >screen
        tr '\r\033' '\n' <screen | grep ' left' >bars
        if grep ".\{$((columns - 2))\}" bars; then fail "no room is left for ^C"; fi
        if grep -vE ' (loss|accuracy) [0-9]+\.[0-9]{3,4}(e-[0-9]+)?$' bars; then
            fail "a bar does not end with a whole score"
        fi
    done
}

test_a_total_that_is_never_reached_gets_a_note() {
    tiny 0 train.steps=100
    expect_text stderr "train.epochs ends the run at step 21, short of train.steps"
    tiny 0 train.steps=2
    if grep 'short of' stderr; then fail "the total that was asked for is reached"; fi
}

test_a_full_stdout_is_named_as_such() {
    tiny_config
    local buffer status
    for buffer in 4096 L; do
        status=0
        ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 \
            stdbuf "-o$buffer" "$NNTRAIN" tiny.yaml --json >/dev/full 2>stderr || status=$?
        [[ $status == 1 ]]
        expect_text stderr "standard output: No space left"
    done
}

test_nan_is_shown_without_a_sign() {
    tiny 3 optimizer=sgd optimizer.lr=1e30
    expect_text stderr "loss nan"
}

repeats_exactly() {
    tiny 0 --out a
    tiny 0 --out b threads=2
    expect_same_run a b
    tiny 0 --out timed 'callbacks.evaluate.every=[1 epoch, 0.001ms]' 'callbacks.log.every=1 steps'
    expect_json timed/metrics.jsonl 'map(select(.event == "eval")) | length == 21'
    expect_same_tensors a timed
    expect_same_tensors a/best.safetensors timed/best.safetensors
    expect_status 0 "$NNTRAIN" a/config.yaml --out again
    expect_same_run a again
    tiny 0 --out other seed=2
    if cmp -s <(tensors a) <(tensors other); then fail "the seed changed nothing"; fi
}

test_a_seed_repeats_exactly() {
    repeats_exactly
}

test_a_seed_repeats_exactly_gpu() {
    use_gpu
    repeats_exactly
}

# refused TEXT ARGUMENT...
refused() {
    tiny 2 "${@:2}"
    expect_text stderr "$1"
    [[ $(wc -l <stderr) == 1 && ! -s stdout && ! -e runs ]] || fail "not just one message: $(cat stderr)"
}

refuses_bad_input() {
    tiny_config
    local images=digits/train-images-idx3-ubyte labels=digits/train-labels-idx1-ubyte
    head -c 5000 "$ROOT/data/mnist-sample/t10k-images-idx3-ubyte.gz" >cut.gz
    echo '<!DOCTYPE html><html><body>Not found</body></html>' >page.gz
    refused "did you mean 'kernel'" model.conv1.kernal=3
    refused "[28, 28, 1]" model.conv1.kernel=40
    refused "label" data.fields.y.classes=5
    refused "cut.gz" "data={train: {x: cut.gz, y: $labels}}"
    refused "HTML" "data={train: {x: page.gz, y: $labels}}"
    refused "absent.idx" "data={train: {x: $images, y: absent.idx}}"
}

test_bad_input_is_refused_before_step_1() {
    refuses_bad_input
    refused "did you mean 'patience'" callbacks.early_stop.patients=3
    refused "needs a patience or a target" 'callbacks.early_stop={}'
    refused "step or epoch intervals" callbacks.reduce_lr.patience=2 callbacks.evaluate.every=10s
    refused "no test split" callbacks.evaluate.split=test
    refused "a value called 'best'" 'metrics={best: sum(output)}'
    refused "is a file" --out tiny.yaml
}

test_bad_input_is_refused_before_step_1_gpu() {
    use_gpu
    refuses_bad_input
}

test_cuda_never_falls_back() {
    export CUDA_VISIBLE_DEVICES=
    tiny 1 device=cuda
    [[ ! -e runs ]]
    tiny 0 device=auto precision=bf16
    expect_text stderr ": using the CPU: "
    expect_text stderr "no bf16, so it uses fp32"
}

test_fallback_data_is_told_of_twice() {
    tiny_config
    sed -i 's/path: digits/path: mnist, fallback: digits/' tiny.yaml
    tiny 0 --quiet
    [[ $(grep -c warning stderr) == 2 ]] || fail "$(cat stderr)"
}

# The first evaluation is then the best, and every later one is no better.
STUCK=('metrics={stuck: 0 * sum(output) + 1}' 'monitor={metric: stuck, mode: max}' train.epochs=9)

test_early_stop_and_reduce_lr() {
    tiny 0 --json "${STUCK[@]}" callbacks.early_stop.patience=6 \
        'callbacks.reduce_lr={patience: 2, factor: 0.5, min_lr: 0.004}'
    expect_json stdout 'map(select(.event == "train").lr) == [0.01, 0.01, 0.01, 0.005, 0.005, 0.004, 0.004]'
    expect_json stdout '.[-1] | .reason == "early_stop" and .step == 49 and .best.step == 7'
    tiny 0 --json "${STUCK[@]}" callbacks.early_stop.target=1
    expect_json stdout '.[-1] | .reason == "target" and .step == 7'
    tiny 0 data.holdout=null data.test=digits callbacks.early_stop.patience=1
    expect_text stderr "the test split steers training"
}

test_best_holds_the_weights_of_its_step() {
    tiny 0 --out whole "${STUCK[@]}"
    tiny 0 --out first "${STUCK[@]}" train.epochs=1
    expect_same_tensors whole/best.safetensors first
}

test_steps_end_a_run_in_mid_epoch() {
    tiny 0 --json 'train={steps: 10, batch_size: 16}' callbacks.evaluate.samples=7
    expect_json stdout 'map(select(.event == "train").step) == [7, 10]'
    expect_json stdout 'map(select(.event == "eval") | [.step, .samples]) == [[1, 7], [7, 7], [10, 40]]'
    expect_json stdout '.[-1].reason == "steps"'
}

test_means_count_every_sample_once() {
    # With nothing learned and no dropout, an epoch's loss is that of scoring the train split.
    tiny 0 --json optimizer.lr=1e-30 model.dropout1.rate=0 callbacks.evaluate.split=train \
        train.epochs=1 train.accumulate=2
    expect_json stdout '.[2].step == 4 and (.[2].loss - .[-1].metrics.train.loss | fabs) < 1e-5'
}

test_older_checkpoints_rotate() {
    tiny 0 --out run 'callbacks.checkpoint={every: 5 steps, keep: 2}' 'callbacks.evaluate.every=[]'
    expect_files run config.yaml events.out.tfevents.nntrain last.safetensors metrics.jsonl step-15.safetensors step-20.safetensors
    tiny 0 --out short 'train={steps: 15, batch_size: 16}'
    expect_same_tensors run/step-15.safetensors short
}

diverges() {
    tiny 3 --json --out run 'optimizer={type: sgd, lr: 1e30}' 'callbacks.checkpoint.every=1 steps'
    expect_text stderr "diverged at step 2"
    expect_json stdout '.[-1] | .reason == "diverged" and .step == 1'
    expect_json stdout 'map(select(.event == "eval"))[0] | has("loss") and .loss == null'
    expect_status 0 "$NNTRAIN" info run --json
    expect_json stdout '.[0] | .step == 1 and all(.tensors[]; .mean != null)'
}

test_divergence_keeps_the_last_finite_checkpoint() {
    diverges
}

test_divergence_keeps_the_last_finite_checkpoint_gpu() {
    use_gpu
    diverges
}
