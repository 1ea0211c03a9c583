# No command destroys a file that it cannot make again.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

test_a_sweep_leaves_ones_own_files() {
    tiny_config
    mkdir mine
    cp tiny.yaml mine/config.yaml
    echo 'rank,runs,failed' >mine/summary.csv
    expect_status 2 "$NNTRAIN" sweep tiny.yaml train.steps=1 --out mine --resume
    expect_text stderr "mine/summary.csv is not as a sweep wrote it"
    mv mine/summary.csv notes.csv
    expect_status 0 "$NNTRAIN" sweep tiny.yaml train.steps=1 --out mine
    tiny 2 --out mine --resume
    tiny 2 --out mine --overwrite
    cmp tiny.yaml mine/config.yaml
}

test_a_copy_of_a_runs_config_is_ones_own() {
    tiny 0 --out run train.steps=1
    mkdir mine
    cp run/config.yaml mine
    tiny 2 --out mine --overwrite
    cmp run/config.yaml mine/config.yaml
}

test_an_edited_config_is_set_aside() {
    tiny 0 --out run train.epochs=1
    tiny 0 --out run --resume train.epochs=2
    [[ ! -e run/old-config-1.yaml ]] || fail "a config that nobody touched was kept"
    echo '# try a lower rate next' >>run/config.yaml
    cp run/config.yaml edited.yaml
    tiny 0 --out run --resume
    cmp edited.yaml run/old-config-1.yaml
}

test_a_log_outlives_its_checkpoints() {
    tiny 0 --out finished
    expect_status 143 faulty 'write */metrics.jsonl 4 -15' "$NNTRAIN" tiny.yaml --out stopped
    rm {finished,stopped}/*.safetensors
    cp -r finished before
    tiny 2 --out finished --resume
    expect_text stderr "checkpoints are gone"
    diff -r before finished
    cp stopped/metrics.jsonl log
    tiny 0 --out stopped --resume seed=2
    cmp log stopped/old-metrics-1.jsonl
    expect_text stopped/old-config-1.yaml "seed: 1"
}

test_overwrite_takes_the_old_report_and_no_other() {
    tiny 0 --out run train.steps=1
    expect_status 0 "$NNTRAIN" report run
    tiny 0 --out run train.steps=1 --overwrite
    [[ ! -e run/report.html ]] || fail "the old run's report is still there"
    echo mine >run/report.html
    tiny 0 --out run train.steps=1 --overwrite
    expect_text run/report.html mine
}
