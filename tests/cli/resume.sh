# Stopping a run, and going on with it.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

OFTEN=('callbacks.log.every=3 steps' 'callbacks.checkpoint={every: 4 steps, keep: 2}')

# signalled NUMBER LINE ARGUMENT... raises a signal as that line of the log is written.
signalled() {
    expect_status $((128 + $1)) faulty "write */metrics.jsonl $2 -$1" "$NNTRAIN" tiny.yaml "${@:3}"
}

resumes_after() {
    local signal number often='callbacks.log.every=3 steps'
    tiny 0 --out whole "$often"
    for signal; do
        number=$(kill -l "$signal")
        signalled "$number" 6 --out "$signal" "$often" --json
        expect_json stdout '.[-1].reason == "signal" and .[-1].step == 9 and .[-2].event == "checkpoint"'
        tiny 0 --out "$signal" "$often" --resume
        expect_text stderr "resuming at step 9"
        expect_same_run whole "$signal"
    done
}

test_signals_save_and_resume_exactly() {
    resumes_after TERM INT HUP USR1
}

test_signals_save_and_resume_exactly_gpu() {
    use_gpu
    resumes_after TERM
}

test_a_signal_at_any_event_changes_nothing() {
    # Among them are signals before step 1, before an evaluation that steers, and at the very end.
    local line steered=('callbacks.log.every=[3 steps, 1 epoch]' callbacks.reduce_lr.patience=1
        'monitor={metric: loss, mode: max}' data.test=digits)
    tiny 0 --out whole "${steered[@]}"
    for ((line = 1; line <= $(wc -l <whole/metrics.jsonl) - 3; line++)); do
        signalled 15 "$line" --out "run$line" "${steered[@]}"
        tiny 0 --out "run$line" "${steered[@]}" --resume
        expect_same_tensors whole "run$line"
        diff <(history_of whole | grep -v '"step":1,') <(history_of "run$line" | grep -v '"step":1,')
    done
}

test_a_second_interrupt_exits_at_once() {
    tiny_config
    expect_status 130 faulty 'write */metrics.jsonl 3 -102' "$NNTRAIN" tiny.yaml --out run
    [[ ! -e run/last.safetensors ]]
}

test_nohup_keeps_a_run_going() {
    tiny_config
    expect_status 0 faulty 'write */metrics.jsonl 3 -1' nohup "$NNTRAIN" tiny.yaml
    [[ -e fired ]]
}

test_a_closed_pipe_saves() {
    tiny_config
    local status=0
    "$NNTRAIN" tiny.yaml --out run --json train.epochs=1000000 | head -n 1 >/dev/null || status=$?
    [[ $status == 141 ]] || fail "exit $status"
    expect_json run/metrics.jsonl '.[-1].reason == "signal" and .[-2].event == "checkpoint"'
    # With no stdout at all, events must not land in whichever file takes its number.
    status=0
    "$NNTRAIN" tiny.yaml --out shut --json >&- 2>stderr || status=$?
    [[ $status == 1 ]] || fail "exit $status"
    expect_json shut/metrics.jsonl 'map(select(.event == "start")) | length == 1'
}

# Each attempt is killed a random moment after it has started to train.
survives_kills() {
    local kills=$1 round process status
    local busy=("train.epochs=$((kills * 6))" 'callbacks.log.every=1 steps'
        'callbacks.checkpoint={every: 1 steps, keep: 1}' 'callbacks.evaluate.every=3 steps')
    tiny 0 --out whole "${busy[@]}" callbacks.checkpoint.every=1h
    mkfifo events
    for ((round = 0; round < kills; round++)); do
        "$NNTRAIN" tiny.yaml --out run --resume --json "${busy[@]}" >events 2>stderr &
        process=$!
        exec 3<events
        read -r _ <&3
        sleep "$(printf '0.%04d' $((RANDOM % 150)))"
        kill -KILL "$process" 2>/dev/null || true
        status=0
        wait "$process" 2>/dev/null || status=$?
        exec 3<&-
        [[ $status == 137 || $status == 0 ]] || fail "exit $status: $(cat stderr)"
        if grep warning stderr; then fail "a kill did damage"; fi
    done
    tiny 0 --out run --resume "${busy[@]}" callbacks.checkpoint.every=1h
    expect_same_run whole run
    expect_same_tensors whole/best.safetensors run/best.safetensors
    [[ -z $(find run -name '*.tmp-*') ]] || fail "temporaries were left"
}

test_kills_at_random_moments() {
    survives_kills "${KILLS:-10}"
}

test_kills_at_random_moments_gpu() {
    use_gpu
    survives_kills 3
}

test_kills_of_a_language_model() {
    text_config
    survives_kills 3
    diff <(cat whole/sample-*.txt) <(cat run/sample-*.txt)
}

test_kills_of_a_language_model_gpu() {
    use_gpu
    text_config
    survives_kills 2
}

test_resume_finds_the_same_run() {
    tiny 0 --resume train.epochs=1
    expect_text stderr "starts afresh"
    tiny 0 train.epochs=2
    tiny 0 --resume seed=2
    tiny 0 --resume model.conv1.activation=tanh
    tiny 0 --resume data.limit=99
    tiny 0 --resume --json
    expect_json stdout '.[0] | .out == "runs/tiny-2" and .step == 14'
    expect_files runs tiny tiny-2 tiny-3 tiny-4 tiny-5
}

test_a_finished_run_is_left_as_it_is() {
    tiny 0 --out run
    cp -r run before
    tiny 0 --out run --resume --json train.epochs=2
    expect_json stdout '.[-1] | .step == 21 and .reason == "epochs" and .metrics.val.loss > 0'
    tiny 0 --out run --resume
    expect_text stderr "scoring a model of"
    if grep ^training stderr; then fail "nothing is trained"; fi
    diff -r before run
}

test_the_config_given_now_wins() {
    tiny 0 --out whole train.epochs=5
    tiny 0 --out run
    tiny 0 --out run --resume train.epochs=5
    expect_text stderr "train.epochs was 3 and is now 5"
    expect_same_run whole run
    tiny 0 --out run --resume --json train.epochs=6 optimizer.lr=1e-4
    expect_json stdout 'map(select(.event == "train").lr) == [0.0001]'
    expect_text run/config.yaml "epochs: 6"
    tiny 0 --out run --resume train.epochs=7 'optimizer={type: sgd, lr: 0.01, momentum: 0.9}' metrics=null
    expect_text stderr "starts afresh: optimizer."
    expect_text stderr "the search for the best restarts"
}

test_a_run_that_drops_its_average_goes_on_from_its_own_weights() {
    tiny 0 --out plain
    tiny 0 --out run train.epochs=1 train.ema=0.9
    tiny 0 --out run --resume
    expect_same_tensors plain run
}

test_another_run_is_refused() {
    tiny 0 --out run train.epochs=1
    cp -r run before
    local change cause
    while read -r change cause; do
        tiny 2 --out run --resume "$change"
        expect_text stderr "$cause"
    done <<END
seed=2 seed was 1 and is now 2
model.conv1.activation=tanh model.conv1.activation
train.batch_size=15 train.batch_size was 16
train.accumulate=2 train.accumulate was 1
train.drop_last=true batches in an epoch
data.limit=99 other data
END
    diff -r before run
}

test_resume_from_a_named_checkpoint() {
    tiny 0 --out whole "${OFTEN[@]}"
    cp -r whole run
    tiny 0 --resume=run/step-16.safetensors "${OFTEN[@]}"
    diff -r whole run
    expect_same_tensors whole runs/tiny
    tiny 2 --resume=whole/step-16.safetensors --out run
    expect_text stderr "holds another run"
    tiny 0 --resume=run/step-16.safetensors --out run "${OFTEN[@]}"
    expect_same_run whole run
    tiny 0 --resume=run train.epochs=4
    expect_text stdout "saved  run"
}

test_a_damaged_checkpoint_is_skipped() {
    tiny 0 --out whole "${OFTEN[@]}"
    local text offset
    text=$(grep -abo -m1 'cross_entropy' whole/last.safetensors | head -n 1)
    # In the header's length, its JSON, the config within that, and the tensors.
    for offset in 0 8 "${text%:*}" -1; do
        rm -rf run && cp -r whole run
        flip_byte run/last.safetensors "$offset"
        printf '{"event":"tra' >>run/metrics.jsonl
        tiny 0 --out run --resume "${OFTEN[@]}"
        expect_text stderr "skipping run/last.safetensors"
        expect_text stderr "from run/step-20.safetensors"
        expect_same_run whole run
    done
}

test_nothing_is_touched_if_all_are_damaged() {
    tiny 0 "${OFTEN[@]}"
    local file
    for file in runs/tiny/*.safetensors; do
        truncate -s 100 "$file"
    done
    cp -r runs before
    tiny 2 --resume "${OFTEN[@]}"
    expect_text stderr "every checkpoint in runs/tiny is damaged"
    diff -r before runs
}

test_an_io_error_never_means_absent() {
    tiny 0 "${OFTEN[@]}" train.epochs=2
    cp -r runs before
    local fault
    for fault in 'read */last.safetensors' 'stat */last.safetensors' 'read */config.yaml' 'stat runs'; do
        expect_status 1 faulty "$fault 0 $EIO" "$NNTRAIN" tiny.yaml --resume
        expect_text stderr "Input/output error"
    done
    diff -r before runs
}

test_a_run_moves_from_gpu_to_cpu() {
    use_gpu
    tiny 0 --out run train.epochs=1
    tiny 0 --out run --resume device=cpu
    expect_text stderr "not exact"
    expect_text stdout "finished at step 21"
}

# The fixture is a run like tiny.yaml's, with batch norm, that a signal stopped at step 9 under the
# first release. Never make it again: every later version must resume it.
test_a_format_1_checkpoint_resumes() {
    local fixture=$ROOT/tests/cli/format-1.safetensors
    expect_status 0 "$NNTRAIN" info "$fixture" --json
    jq -r .config stdout >old.yaml
    tiny_config
    expect_status 0 "$NNTRAIN" eval "$fixture" data.path=digits --json
    expect_json stdout '.[0] | .step == 9 and (.loss - 1.8323103 | fabs) < 1e-4'
    expect_status 0 "$NNTRAIN" old.yaml data.path=digits "--resume=$fixture" --json
    expect_json stdout '.[0].step == 9 and (.[-1].metrics.val.loss - 1.2343514 | fabs) < 1e-3'
    if grep afresh stderr; then fail "some of its state was lost"; fi
}

test_a_run_on_the_fallback_can_go_on_after_the_data_has_come() {
    tiny_config
    sed -i 's/path: digits/path: real, fallback: digits/' tiny.yaml
    tiny 0 --out run
    ln -s "$ROOT/data/mnist-sample" real
    tiny 2 --out run --resume train.epochs=4
    expect_text stderr "if that was the fallback, add data.path=digits"
    tiny 0 --out run --resume train.epochs=4 data.path=digits
}

# The loss falls, so the best is that of the first epoch and stays so.
FIRST_IS_BEST='monitor={metric: loss, mode: max}'

test_the_best_comes_along_to_a_new_directory() {
    tiny 0 --out first "$FIRST_IS_BEST"
    tiny 0 --out second --resume=first train.epochs=4 "$FIRST_IS_BEST" --json
    expect_json stdout '.[-1].best.step == 7'
    cmp first/best.safetensors second/best.safetensors
    cp first/best.safetensors alone.safetensors
    tiny 0 --out third --resume=alone.safetensors "$FIRST_IS_BEST"
    cmp first/best.safetensors third/best.safetensors
}

test_only_the_same_best_comes_along() {
    tiny 0 --out other "$FIRST_IS_BEST" seed=2
    tiny 0 --out first "$FIRST_IS_BEST"
    local out
    flip_byte first/best.safetensors -1
    for out in damaged foreign; do
        tiny 0 --out "$out" --resume=first "$FIRST_IS_BEST"
        expect_text stderr "of step 7, are not beside first/last.safetensors"
        [[ ! -e $out/best.safetensors ]] || fail "a $out best came along"
        cp other/best.safetensors first
    done
}

test_a_rewind_puts_the_later_best_aside() {
    # Each epoch of 7 steps is a new best.
    local saves=(monitor=loss 'callbacks.checkpoint={every: [4 steps, 1 epoch], keep: 9}')
    tiny 0 --out whole "${saves[@]}"
    cp -r whole run
    tiny 0 --resume=run/step-16.safetensors --out run "${saves[@]}" train.steps=17 --json
    expect_json stdout '.[-1].best.step == 14'
    expect_text stderr "of step 21, are now run/old-best-1.safetensors"
    cmp whole/step-14.safetensors run/best.safetensors

    # A best from before the checkpoint stays.
    tiny 0 --resume=run/step-16.safetensors --out run "${saves[@]}" train.steps=17
    cmp whole/step-14.safetensors run/best.safetensors
    [[ ! -e run/old-best-2.safetensors ]] || fail "the run's own best was put aside"

    tiny 0 --resume=run/step-4.safetensors --out run "${saves[@]}" train.steps=5
    [[ ! -e run/best.safetensors ]] || fail "there is a best before any evaluation"
    cmp whole/best.safetensors run/old-best-1.safetensors
    cmp whole/step-14.safetensors run/old-best-2.safetensors

    tiny 0 --out run --overwrite train.steps=1
    [[ -z $(find run -name 'old-best-*') ]] || fail "--overwrite left the old run's weights"
}

test_a_path_need_not_be_utf8() {
    # Latin-1, the replacement character, and a character that stands for a byte in a config.
    local folder=$'caf\xe9 \xef\xbf\xbd \xee\xbe\x80'
    mkdir "$folder"
    (cd "$folder" && tiny_config && mv tiny.yaml "$folder.yaml")
    expect_status 0 "$NNTRAIN" "$folder/$folder.yaml" train.epochs=4 --out whole
    expect_status 0 "$NNTRAIN" "$folder/$folder.yaml"
    expect_status 0 "$NNTRAIN" eval "runs/$folder" --json
    expect_json stdout '.[0].samples == 40'
    expect_status 0 "$NNTRAIN" "runs/$folder/config.yaml" --resume train.epochs=4
    expect_same_run whole "runs/$folder"
    expect_status 0 "$NNTRAIN" info "$folder/digits" --json
    expect_json stdout '.[0].train == 1000'
}
