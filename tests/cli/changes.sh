# Settings that change after training: each has its effect, or is refused.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

test_a_finished_run_takes_no_new_setting() {
    tiny 0 --out run
    cp -r run before
    local change
    for change in optimizer.lr=0.5 monitor=loss 'data.augment=[flip]' weights=before; do
        tiny 2 --out run --resume --quiet "$change"
        expect_text stderr "${change%%=*}"
        expect_text stderr "the run has finished"
    done
    tiny 0 --out run --resume threads=2 'callbacks.log.every=1 steps'
    diff -r before run
}

test_a_resume_refuses_other_preprocessing() {
    local change scaled=(data.fields.x.mean=level optimizer.lr=rate)
    tiny_config
    echo 'vars: {base: 0.1, level: 2 * base, rate: 0.01}' >>tiny.yaml
    tiny 0 --out run train.epochs=1 "${scaled[@]}"
    for change in data.fields.x.{mean=0.3,std=2,scale=1,invert=true} vars.level=0.3 vars.base=0.2; do
        tiny 2 --out run --resume "${scaled[@]}" "$change"
        expect_text stderr "${change%%=*}"
        expect_text stderr "makes other data"
    done
    tiny 0 --out run --resume "${scaled[@]}" vars.rate=0.001
}

sweep() {
    [[ -f tiny.yaml ]] || tiny_config
    expect_status "$1" "$NNTRAIN" sweep tiny.yaml seed=1,2 "${@:2}"
}

test_a_trial_is_not_credited_with_settings_that_it_lacked() {
    sweep 0 --out grid train.epochs=2
    cp -r grid before
    local change
    for change in optimizer.weight_decay=9 callbacks.early_stop.patience=1 data.limit=99 train.steps=3; do
        sweep 2 --out grid --resume train.epochs=2 "$change"
        expect_text stderr "${change%.*}"
    done
    sed -i 's/lr: 1e-2/lr: 1e-3/' tiny.yaml
    sweep 2 --out grid --resume train.epochs=2
    expect_text stderr "optimizer.lr was 1e-2"
    diff -r before grid
}

test_a_sweep_grows_longer_only_if_that_gives_the_same_trials() {
    sweep 0 --out whole
    sweep 0 --out grid train.epochs=2
    sweep 0 --out grid --resume
    cmp whole/summary.csv grid/summary.csv
    sweep 0 --out curved optimizer.schedule=cosine train.epochs=2
    sweep 2 --out curved optimizer.schedule=cosine --resume
    expect_text stderr "train.epochs was 2 and is now 3"
}
