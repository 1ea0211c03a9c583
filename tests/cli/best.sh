# Which weights a run stands for, and what chooses them.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

# The loss falls and is to be maximised, so the first epoch is the best, and the third the last.
EARLY=('monitor={metric: loss, mode: max}' callbacks.early_stop.patience=2 train.epochs=9)
IMAGES=digits/train-images-idx3-ubyte

# same_output COMMAND RUN OTHER ARGUMENT...: the command prints the same for both.
same_output() {
    expect_status 0 "$NNTRAIN" "$1" "$3" "${@:4}"
    mv stdout wanted
    expect_status 0 "$NNTRAIN" "$1" "$2" "${@:4}"
    cmp wanted stdout
}

test_a_run_that_stopped_early_stands_for_its_best() {
    local said="run stopped early, so its best weights are used: run/best.safetensors, of step 7"
    tiny 0 --out first train.epochs=1 data.test=digits
    tiny 0 --out run "${EARLY[@]}" data.test=digits --json
    cat first/metrics.jsonl stdout | jq -c 'select(.event == "end")' >ends
    expect_json ends '.[1].step == 21 and .[1].best.metrics == .[0].metrics and .[1].metrics != .[0].metrics'

    same_output eval run first
    expect_text stderr "$said"
    same_output predict run first "$IMAGES"
    expect_text stderr "$said"
    expect_status 0 "$NNTRAIN" export first -o first.safetensors
    expect_status 0 "$NNTRAIN" export run -o run.safetensors
    expect_text stderr "$said"
    expect_same_tensors first.safetensors run.safetensors
    expect_status 0 "$NNTRAIN" eval tiny.yaml weights=run data.test=digits --json
    expect_text stderr "$said"
    expect_json stdout ".[0].loss == $(jq -s '.[0].metrics.test.loss' ends)"

    expect_status 0 "$NNTRAIN" eval run/last.safetensors --json
    expect_json stdout '.[0].step == 21'
    rm run/best.safetensors
    expect_status 2 "$NNTRAIN" eval run
    expect_text stderr "or name run/last.safetensors"
}

test_the_result_shows_the_best_weights_scores() {
    tiny 0 --out first train.epochs=1
    grep '^val' stdout >wanted
    tiny 0 --out run "${EARLY[@]}"
    expect_text stdout "stands for its best weights, of step 7"
    grep '^val' stdout | cmp - wanted
    cp -r run before
    tiny 0 --out run "${EARLY[@]}" --resume
    grep '^val' stdout | cmp - wanted
    diff -r before run
}

test_more_patience_gives_the_last_weights_again() {
    tiny 0 --out whole "${EARLY[@]}" callbacks.early_stop.patience=99 train.epochs=4
    tiny 0 --out run "${EARLY[@]}"
    tiny 0 --out run "${EARLY[@]}" callbacks.early_stop.patience=99 train.epochs=4 --resume
    expect_same_tensors whole run
    same_output eval run run/last.safetensors
}

test_a_signal_at_the_end_does_not_hide_an_early_stop() {
    local line
    tiny 0 --out whole "${EARLY[@]}"
    for line in 7 8 9; do
        expect_status 143 faulty "write */metrics.jsonl $line -15" "$NNTRAIN" tiny.yaml --out "run$line" "${EARLY[@]}"
        tiny 0 --out "run$line" "${EARLY[@]}" --resume
        same_output eval "run$line" whole/best.safetensors
        expect_json "run$line/metrics.jsonl" '.[-1].best.metrics.val.loss == .[-1].best.value'
    done
}

test_a_sweep_ranks_by_the_best_weights() {
    tiny_config
    expect_status 0 "$NNTRAIN" sweep tiny.yaml optimizer.lr=1e-2,3e-3 "${EARLY[@]}" --out grid
    expect_text stdout "weights"
    local rate
    for rate in 1e-2 3e-3; do
        expect_json "grid/optimizer.lr=$rate/metrics.jsonl" \
            ".[-1].best.value == $(grep ",$rate,.*\"best\"$" grid/summary.csv | cut -d, -f5)"
    done
}

test_it_is_said_when_test_chooses() {
    local only_test=(data.holdout=null data.test=digits train.epochs=1)
    tiny 0 "${only_test[@]}" --quiet --out run
    expect_text stdout "at step 7, chosen by the test split"
    expect_json run/metrics.jsonl '.[-1].best.split == "test"'
    expect_status 0 "$NNTRAIN" eval run/best.safetensors
    expect_text stderr "the test split chose these weights"
    tiny 0 "${only_test[@]}" --json
    expect_text stderr "the test split chooses best.safetensors"
    tiny 0 "${only_test[@]}" --quiet callbacks.evaluate.split=test callbacks.reduce_lr.patience=1
    expect_text stderr "the test split steers training"
    expect_status 0 "$NNTRAIN" sweep tiny.yaml seed=1,2 "${only_test[@]}" --out grid --quiet
    expect_text stderr "the test split chooses the best trial"
    tiny 0 data.test=digits train.epochs=1
    if grep 'test split' stdout stderr; then fail "val chose"; fi
}

test_a_new_yardstick_sets_the_old_best_aside() {
    local change
    tiny 0 --out first train.epochs=2 monitor=loss
    for change in monitor=accuracy 'loss=2 * cross_entropy' callbacks.evaluate.samples=9 \
        class_weights=balanced; do
        rm -rf run && cp -r first run
        tiny 0 --out run --resume monitor=loss "$change" --json
        expect_text stderr "the search for the best restarts"
        expect_json stdout '.[-1].best.step == 21'
        cmp first/best.safetensors run/old-best-1.safetensors
    done
}

test_a_best_ahead_of_the_last_is_kept_if_the_run_takes_another_way() {
    tiny 0 --out run monitor=loss train.epochs=1
    tiny 0 --out ahead monitor=loss
    cp ahead/best.safetensors run
    tiny 0 --out run monitor=loss optimizer.lr=1e-4 --resume
    cmp ahead/best.safetensors run/old-best-1.safetensors
}

test_an_early_divergence_leaves_weights() {
    local wild=('optimizer={type: sgd, lr: 1e30}')
    tiny 3 --out run "${wild[@]}"
    expect_status 0 "$NNTRAIN" info run --json
    expect_json stdout '.[0] | .step == 1 and all(.tensors[]; .mean != null)'
    expect_status 0 "$NNTRAIN" export run -o weights.safetensors
    expect_text stderr "saved as training diverged"
    # They are one step from overflow, so a gentler rate starts again from the beginning.
    tiny 2 --resume=run/last.safetensors
    tiny 0 --out whole
    tiny 0 --out run --resume
    expect_same_run whole run
}

test_a_run_that_diverged_stands_for_its_best() {
    tiny_config
    local runaway=('loss=cross_entropy - 0.1 * sum(output^2)' 'optimizer={type: sgd, lr: 0.05}'
        train.epochs=500 'callbacks.evaluate.every=1 steps')
    tiny 3 --out run "${runaway[@]}"
    same_output eval run run/best.safetensors
    expect_text stderr "run diverged, so its best weights are used"
}

test_a_report_shows_the_best_weights_scores() {
    tiny 0 --out run "${EARLY[@]}"
    expect_status 0 "$NNTRAIN" report run
    expect_text run/report.html "scored by its best weights, of step 7"
    expect_text run/report.html "val loss</dt><dd>$(printf %.4f "$(jq -s '.[-1].best.value' run/metrics.jsonl)")<"
}

test_a_few_samples_of_a_sorted_split_choose_nothing() {
    { echo a,label && seq -f '%g,0' 10 && seq -f '%g,1' 11 20; } >sorted.csv
    echo '{device: cpu, data: {path: sorted.csv, val: sorted.csv}, model: [{type: dense, units: 2}],
        loss: cross_entropy}' >net.yaml
    expect_status 2 "$NNTRAIN" net.yaml callbacks.evaluate.samples=10
    expect_text stderr "sorted by class"
    expect_status 0 "$NNTRAIN" net.yaml callbacks.evaluate.samples=15
}

test_a_target_never_goes_to_the_loss_in_place_of_a_metric() {
    local words=('metrics={sure: "max(softmax(output))"}' callbacks.early_stop.target=0.9)
    tiny 2 "${words[@]}"
    expect_text stderr 'a target for the loss'
    tiny 0 "${words[@]}" monitor.mode=max --json
    expect_json stdout '.[-1].best.metric == "sure"'
}

# As a relative error is, for a target of 0.
check_an_infinite_metric_stops_nothing() {
    tiny 0 --out plain
    tiny 0 --out run 'metrics={odd: 1 / accuracy}' monitor=loss train.steps=10
    tiny 0 --out run 'metrics={odd: 1 / accuracy}' monitor=loss --resume --json
    expect_json stdout 'map(select(.event == "train")) | length > 0 and all(.odd == null and .loss > 0)'
    expect_same_tensors plain run
}

test_an_infinite_metric_stops_nothing() { check_an_infinite_metric_stops_nothing; }

test_an_infinite_metric_stops_nothing_on_a_gpu() {
    use_gpu
    check_an_infinite_metric_stops_nothing
}

test_info_describes_a_run_that_has_only_its_best() {
    tiny 0 --out run "${EARLY[@]}"
    rm run/last.safetensors
    expect_status 0 "$NNTRAIN" info run --json
    expect_json stdout '.[0] | .path == "run/best.safetensors" and .step == 7'
}
