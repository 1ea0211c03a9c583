# The run directory: failing disks, the lock, and what may be deleted.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

SAVING=('callbacks.checkpoint={every: 1 epoch, keep: 1}' 'callbacks.evaluate.every=1 epoch')

# each_call_fails CALL ACTION STATUS TEXT GLOB: at its first, second, ... use in a run's last epoch.
each_call_fails() {
    local nth status longer=("${SAVING[@]}" --out run --resume)
    [[ -d whole ]] || tiny 0 --out whole "${SAVING[@]}"
    [[ -d begun ]] || tiny 0 --out begun "${SAVING[@]}" train.epochs=2
    for ((nth = 1; ; nth++)); do
        rm -rf run && cp -r begun run
        status=0
        faulty "$1 $5 $nth $2" "$NNTRAIN" tiny.yaml "${longer[@]}" >stdout 2>stderr || status=$?
        [[ -e fired ]] || break
        [[ $status == "$3" ]] || fail "exit $status at $1 $nth: $(cat stderr)"
        [[ -z $4 ]] || expect_text stderr "$4"
        [[ -f run/last.safetensors ]] || fail "last.safetensors is gone after $1 $nth"
        tiny 0 "${longer[@]}"
        if grep warning stderr; then fail "$1 $nth did damage"; fi
        expect_same_run whole run
    done
    ((nth > 1)) || fail "$1 was never called"
}

test_a_full_disk_at_every_write() {
    each_call_fails write "$ENOSPC" 1 "No space left on device" '*/run/*'
}

test_a_failure_at_every_other_call() {
    each_call_fails fsync "$EIO" 1 "Input/output error" '*/run*'
    each_call_fails close "$ENOSPC" 1 "No space left on device" '*/run/*.tmp-*'
    each_call_fails rename "$EIO" 1 "Input/output error" 'run/*'
    each_call_fails link "$ENOSPC" 1 "cannot write run/step-14.safetensors" 'run/*'
}

test_a_kill_at_every_call() {
    each_call_fails fsync -9 137 "" '*/run*' 2>/dev/null
    each_call_fails unlink -9 137 "" 'run/*' 2>/dev/null
}

test_no_checkpoint_is_deleted_to_make_room() {
    tiny 0 --out run "${SAVING[@]}" train.epochs=2
    cp -r run before
    expect_status 1 faulty "write */last.safetensors.tmp-* 0 $ENOSPC" \
        "$NNTRAIN" tiny.yaml --out run --resume "${SAVING[@]}"
    expect_text stderr "cannot write run/last.safetensors: No space left on device"
    cmp before/last.safetensors run/last.safetensors
    cmp before/step-7.safetensors run/step-7.safetensors
    [[ -z $(find run -name '*.tmp-*') ]]
}

test_a_file_size_limit_is_a_failed_write() {
    tiny_config
    (ulimit -f 8 && tiny 1 --out run)
    expect_text stderr "File too large"
}

test_a_file_system_without_links() {
    tiny 0 --out linked "${SAVING[@]}"
    local cause
    for cause in "$EPERM" "$EACCES" "$EIO"; do
        expect_status 0 faulty "link * 0 $cause" "$NNTRAIN" tiny.yaml --out "$cause" "${SAVING[@]}"
        expect_same_tensors linked/step-14.safetensors "$cause/step-14.safetensors"
    done
}

test_an_unwritable_directory_is_found_before_step_1() {
    tiny_config
    expect_status 1 faulty "mkdir * 0 $EACCES" "$NNTRAIN" tiny.yaml --out run --json
    expect_text stderr "run: Permission denied"
    [[ ! -s stdout ]]
}

test_a_full_stdout_is_a_failure() {
    tiny_config
    local status=0
    "$NNTRAIN" tiny.yaml --json --out run >/dev/full 2>stderr || status=$?
    [[ $status == 1 && -f run/last.safetensors ]] || fail "exit $status"
    expect_text stderr "standard output"
}

test_a_second_process_is_refused() {
    tiny_config
    "$NNTRAIN" tiny.yaml --quiet train.epochs=100000000 'callbacks.log.every=1h' >/dev/null &
    local first=$! status=0 flags
    await test -s runs/tiny/metrics.jsonl
    for flags in "--out runs/tiny" "--out runs/tiny --resume" "--out runs/tiny --overwrite" --resume; do
        # shellcheck disable=SC2086 # several words
        tiny 2 $flags
        expect_text stderr "runs/tiny is locked"
    done
    kill -TERM "$first"
    wait "$first" || status=$?
    [[ $status == 143 ]]
}

test_a_run_is_replaced_only_on_request() {
    tiny 0 --out run "${SAVING[@]}"
    echo mine | tee run/notes.txt run/step-by-step.safetensors >elsewhere
    ln -s ../elsewhere run/step-1.safetensors
    cp -a run before

    tiny 2 --out run
    expect_text stderr "add --resume to continue it, or --overwrite"
    tiny 2 --out run --overwrite optimizer.lr=fast
    tiny 2 --out run --overwrite weights=run
    expect_text stderr "would delete run/last.safetensors"
    expect_status 2 "$NNTRAIN" run/config.yaml --out run --overwrite
    expect_text stderr "would delete run/config.yaml"
    diff -r before run

    tiny 0 --out run --overwrite seed=2 train.epochs=1
    expect_files run best.safetensors config.yaml events.out.tfevents.nntrain last.safetensors metrics.jsonl notes.txt \
        step-by-step.safetensors
    expect_json run/metrics.jsonl 'map(.step) | max == 7'
    expect_text elsewhere mine
}

test_other_folders_are_safe() {
    mkdir project logs
    echo mine | tee project/config.yaml >logs/job.out
    local flag
    for flag in --quiet --resume --overwrite; do
        tiny 2 --out project "$flag"
        expect_text stderr "not a run directory"
    done
    [[ $(ls -A project) == config.yaml && $(cat project/config.yaml) == mine ]]
    tiny 2 --out logs --overwrite
    tiny 0 --out logs
    expect_text logs/job.out mine
}
