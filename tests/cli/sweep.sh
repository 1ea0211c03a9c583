# Batches of runs: `sweep`, and the scripts in scripts/examples.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

sweep() {
    [[ -f tiny.yaml ]] || tiny_config
    expect_status "$1" "$NNTRAIN" sweep tiny.yaml "${@:2}"
}

sweeps_a_grid() {
    sweep 0 optimizer.lr=1e-6,1e-2 seed=1,2 'optimizer.betas=[0.9, 0.999]' --out grid --jobs 2 --json
    expect_json stdout 'map(.overrides | [."optimizer.lr", .seed]) | sort ==
        [[1e-6, 1], [1e-6, 2], [0.01, 1], [0.01, 2]]'
    cp stdout ends
    local row
    IFS=, read -ra row < <(sed -n 2p grid/summary.csv)
    [[ ${row[*]:0:4} == "1 1e-2 2 0" ]] || fail "$(cat grid/summary.csv)"
    expect_json ends "map(select(.overrides[\"optimizer.lr\"] == 0.01).metrics.val.accuracy)
        | (add / 2 - ${row[4]} | fabs) + ((.[0] - .[1] | fabs) / (2 | sqrt) - ${row[5]} | fabs) < 1e-6"
    tiny 0 --out alone seed=2
    expect_same_run alone grid/optimizer.lr=1e-2,seed=2
}

test_a_grid_is_ranked() {
    sweeps_a_grid
    sweep 2 seed=3 --out grid
    expect_text stderr "already holds a sweep"
    expect_status 2 "$NNTRAIN" grid/best.yaml --out grid
    expect_text stderr "grid holds a sweep"
    cp grid/summary.csv ranking
    sweep 2 --out grid --resume
    expect_text stderr "holds other trials than these, such as optimizer.lr=1e-2,seed=1"
    cmp ranking grid/summary.csv
    sweep 0 optimizer.lr=1e-6,1e-5 seed=1,2 'optimizer.betas=[0.9, 0.999]' --out grid --resume
    expect_text stderr "will not be ranked: optimizer.lr=1e-2,seed=1"
}

test_a_grid_is_ranked_gpu() {
    use_gpu
    sweeps_a_grid
}

test_a_sweep_says_when_nothing_can_rank_it() {
    sweep 0 optimizer.lr=1e-7,1e-2 data.holdout=null --out unscored
    expect_text stderr "no scores to be ranked by"
    sweep 0 optimizer.lr=1e-7,1e-2 data.holdout=null callbacks.evaluate.split=train --out scored
    if grep "no scores" stderr; then fail "the train split has scores"; fi
    expect_text scored/summary.csv "1,1e-2,1,0,0."
}

test_a_config_from_a_pipe() {
    tiny_config
    expect_status 0 "$NNTRAIN" sweep - 'optimizer={type: sgd, lr: 0.1},{type: adam}' --out grid \
        < <(cat tiny.yaml)
    expect_text stdout "{type: sgd, lr: 0.1}"
    [[ $(find grid -name last.safetensors | wc -l) == 2 ]]
}

test_an_edit_does_not_reach_a_running_sweep() {
    tiny_config
    echo 'extends: tiny.yaml' >top.yaml
    mkdir -p grid/seed=2
    exec 9>grid/seed=2/.lock
    flock 9
    "$NNTRAIN" sweep top.yaml seed=1,2 --out grid &>/dev/null 9>&- &
    await test -s grid/seed=1/metrics.jsonl
    sed -i 's/lr: 1e-2/lr: 0.5/' tiny.yaml
    echo 'train: {epochs: 1}' >>top.yaml
    exec 9>&-
    wait $!
    diff <(grep -v 'seed\|^#' grid/seed=1/config.yaml) <(grep -v 'seed\|^#' grid/seed=2/config.yaml)
    expect_text grid/best.yaml "lr: 1e-2"
}

test_every_trial_is_checked_first() {
    sweep 2 model.conv1.kernel=4,40 --out grid
    expect_text stderr "in the trial model.conv1.kernel=40"
    sweep 2 model.conv1.kernel=40 --out grid
    expect_text stderr "does not fit"
    if grep "in the trial" stderr; then fail "a lone trial needs no name"; fi
    sweep 2 data.path=digits,absent --out grid
    sweep 2 seed=1,1 --out grid
    sweep 2 seed=1, --out grid
    sweep 2 "seed=$(seq -s, 1000)" "train.epochs=$(seq -s, 101)" --out grid
    expect_text stderr "limit of 100,000 trials"
    [[ ! -e grid ]]
}

# The loss decides whether y holds labels, so these two trials cannot share their data.
test_trials_are_checked_with_their_own_labels() {
    printf 'a,y\n1,0\n2,1\n3,2\n' >table.csv
    echo '{device: cpu, data: {path: table.csv}, model: [{type: dense, units: 1}]}' >net.yaml
    expect_status 2 "$NNTRAIN" sweep net.yaml loss=mse,bce --out grid
    expect_text stderr "in the trial loss=bce"
    [[ ! -e grid ]]
}

test_a_failed_trial_stops_no_other() {
    sweep 3 optimizer.type=sgd optimizer.lr=1e30,0.1 --out grid
    expect_text stderr "diverged at step"
    expect_text stderr "1 of 2 trials failed"
    [[ $(tail -n +2 grid/summary.csv | cut -d, -f1-4 | xargs) == "1,0.1,1,0 2,1e30,0,1" ]]
}

test_a_killed_sweep_resumes() {
    local signal process status grid=('seed=1,2,3' 'train.epochs=60')
    sweep 0 "${grid[@]}" --out whole
    for signal in KILL TERM; do
        # With its last trial locked, the sweep cannot finish before the signal comes.
        mkdir -p "$signal/seed=3"
        exec 9>"$signal/seed=3/.lock"
        flock 9
        "$NNTRAIN" sweep tiny.yaml "${grid[@]}" --out "$signal" &>/dev/null 9>&- &
        process=$!
        await test -s "$signal/seed=2/metrics.jsonl"
        kill "-$signal" "$process"
        status=0
        wait "$process" 2>/dev/null || status=$?
        [[ $status == $((128 + $(kill -l "$signal"))) ]] || fail "exit $status"
        exec 9>&-
        cp -a "$signal/seed=1" finished
        sweep 0 "${grid[@]}" --out "$signal" --resume
        diff -r finished "$signal/seed=1" && rm -r finished
        cmp whole/summary.csv "$signal/summary.csv"
        expect_same_run whole/seed=2 "$signal/seed=2"
    done
}

test_a_sweep_takes_its_trials_down() {
    tiny_config
    "$NNTRAIN" sweep tiny.yaml seed=1,2 train.epochs=100000000 --out grid --jobs 2 &>/dev/null &
    local process=$!
    await test -s grid/seed=1/metrics.jsonl -a -s grid/seed=2/metrics.jsonl
    sweep 2 seed=3 --out grid --resume
    expect_text stderr "grid is locked"
    kill -KILL "$process"
    await grep -q '"reason":"signal"' grid/seed=1/metrics.jsonl
    await grep -q '"reason":"signal"' grid/seed=2/metrics.jsonl
}

test_the_loop_example() {
    tiny_config
    expect_status 0 "$ROOT/scripts/examples/learning-rates.sh" tiny.yaml 1e-6 1e-2
    [[ $(cut -f1 stdout | xargs) == "1e-2 1e-6" ]] || fail "$(cat stdout)"
}

test_the_slurm_example() {
    tiny_config
    mkdir bin
    printf '#!/bin/sh\necho "$@" >>requests\n' >bin/scontrol
    chmod +x bin/scontrol
    export PATH=$PWD/bin:$PATH SLURM_JOB_ID=42
    local job=("$ROOT/scripts/examples/requeue.sbatch" tiny.yaml)
    bash "${job[@]}" train.epochs=100000000 &>/dev/null &
    local process=$!
    await test -s runs/job-42/metrics.jsonl
    kill -USR1 "$process"
    wait "$process"
    [[ $(cat requests) == "requeue 42" ]]
    expect_json runs/job-42/metrics.jsonl '.[-1].reason == "signal"'
    local steps=$(($(jq -s '.[-1].step' runs/job-42/metrics.jsonl) + 5))
    expect_status 0 bash "${job[@]}" "train={steps: $steps, batch_size: 16}"
    expect_text stderr "resuming at step"
    [[ $(cat requests) == "requeue 42" ]]
}
