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

test_a_report_replaces_no_page_of_ones_own_unasked() {
    tiny 0 --out run train.steps=1
    expect_status 0 "$NNTRAIN" report run
    expect_status 0 "$NNTRAIN" report run
    echo mine >run/report.html
    expect_status 2 "$NNTRAIN" report run
    expect_text run/report.html mine
}

table_run() {
    mkdir -p sets
    printf '%s\n' size,label 1,0 2,0 8,1 9,1 >sets/train.csv
    printf '%s\n' size,label 3,0 7,1 >sets/test.csv
    printf '%s\n' size 4 6 >new.csv
    echo '{device: cpu, data: {path: sets}, model: [{type: dense, units: 2}], loss: cross_entropy}' >net.yaml
    expect_status 0 "$NNTRAIN" net.yaml --out run
}

# kept FILE COMMAND...: nntrain refuses to write the file, and leaves it as it was.
kept() {
    cp "$1" original
    expect_status 2 "$NNTRAIN" "${@:2}" -o "$1"
    expect_text stderr "would replace"
    cmp "$1" original
}

test_no_output_replaces_what_the_run_was_made_from() {
    table_run
    kept sets/train.csv predict run new.csv
    kept sets/test.csv predict run new.csv
    ln sets/train.csv alias.csv
    kept alias.csv predict run new.csv
    expect_status 0 "$NNTRAIN" predict run new.csv -o sets/answers.csv
    expect_status 0 "$NNTRAIN" predict run new.csv -o sets/answers.csv
    chmod a-w sets/answers.csv
    kept sets/answers.csv predict run new.csv

    cp sets/train.csv more.csv
    kept more.csv predict net.yaml weights=run data.path=more.csv new.csv
    { cat sets/train.csv && tail -n 1 sets/train.csv; } >more.csv
    expect_status 0 "$NNTRAIN" net.yaml weights=run data.path=more.csv --out child
    kept sets/train.csv predict child new.csv

    expect_status 0 "$NNTRAIN" export run -o first.safetensors
    expect_status 0 "$NNTRAIN" net.yaml weights=first.safetensors --out tuned
    expect_status 0 "$NNTRAIN" net.yaml train.epochs=2 --out tuned --resume
    kept first.safetensors export tuned
    mv first.safetensors moved.safetensors
    kept moved.safetensors export tuned
}

test_no_picture_replaces_a_training_image() {
    cp -r "$ROOT/data/scores" .
    expect_status 0 "$NNTRAIN" "$ROOT/configs/scores.yaml" data.path=scores/scores.csv device=cpu train.steps=1 --out run
    expect_status 2 "$NNTRAIN" check run/config.yaml --preview scores/leaf-02.png
    kept scores/leaf-02.png predict run scores/leaf-01.png --output conv1
    expect_status 0 "$NNTRAIN" predict run scores/leaf-01.png --output conv1 -o features.png
    expect_status 0 "$NNTRAIN" predict run scores/leaf-01.png --output conv1 -o features.png
}

test_a_replaced_file_stays_private() {
    umask 022
    table_run
    touch answers.csv
    chmod 600 answers.csv run/{last.safetensors,config.yaml}
    expect_status 0 "$NNTRAIN" predict run new.csv -o answers.csv
    expect_status 0 "$NNTRAIN" net.yaml --out run --resume train.epochs=2
    [[ $(stat -c %a answers.csv run/{last.safetensors,config.yaml} | xargs) == "600 600 600" ]]
    expect_status 0 "$NNTRAIN" net.yaml --out run --overwrite
    [[ $(stat -c %a run/* | sort -u) == 600 ]]
}
