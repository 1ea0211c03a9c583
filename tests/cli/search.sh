# Random search, pruning and cross-validation, and what a sweep says of its winner.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

# table_config [ROWS] makes a table of 60 rows by default, with an id, in which `kind` follows from the sign of `a`.
table_config() {
    awk -v rows="${1:-60}" 'BEGIN { print "id,a,b,clinic,kind"; for (i = 1; i <= rows; i++)
        printf "row%d,%.3f,%d,c%d,%s\n", i, sin(i * 1.7), i % 7, i % 5, (sin(i * 1.7) > 0 ? "up" : "down") }' >rows.csv
    cat >table.yaml <<END
device: $DEVICE
data: {path: rows.csv, holdout: 0.25, fields: {x: {columns: [a, b], standardize: true}, y: {column: kind}}}
model:
  - {type: dense, units: 8, activation: relu}
  - {type: dropout, rate: 0.1}
  - {type: dense, units: classes}
loss: cross_entropy
optimizer: {type: adam, lr: 1e-2}
train: {epochs: 6, batch_size: 12}
callbacks: {evaluate: {every: [1 epoch, 1h]}}
END
}

sweep() {
    [[ -f table.yaml ]] || table_config
    expect_status "$1" "$NNTRAIN" sweep table.yaml "${@:2}"
}

RATES='optimizer.lr=log(1e-4..1e-1)'

trials_of() {
    (cd "$1" && printf '%s\n' */)
}

test_draws_follow_the_seed_and_extend() {
    local space=("$RATES" 'model.dropout1.rate=uniform(0..1)' 'model.dense1.units=log(2..64)'
        'model.dense1.activation=relu,tanh' train.epochs=1)
    sweep 0 "${space[@]}" --trials 12 --out many --json
    expect_json stdout 'map(.overrides) | length == 12
        and (map(."optimizer.lr") | min > 1e-4 and min < 1e-3 and max > 1e-2 and max < 1e-1)
        and (map(."model.dropout1.rate") | unique | length == 12 and min > 0 and max < 1)
        and all(."model.dense1.units" | . == floor and . >= 2 and . <= 64)
        and (map(."model.dense1.activation") | unique == ["relu", "tanh"])'
    sweep 0 "${space[@]}" --trials 3 --out few
    sweep 0 "${space[@]}" --trials 12 --out few --resume
    diff <(trials_of few) <(trials_of many)
    cmp {few,many}/summary.csv
    sweep 0 "${space[@]}" seed=7 --trials 3 --out other
    [[ -z $(comm -12 <(trials_of other) <(trials_of many)) ]]
    sweep 0 train.epochs=1,2 --trials 5 --out all
    expect_text stderr "only 2 different settings"
}

test_a_bad_search_is_refused_before_it_starts() {
    local line words
    while IFS= read -r line; do
        read -ra words <<<"${line%|*}"
        sweep 2 "${words[@]}" --out refused
        expect_text stderr "${line#*|}"
        [[ ! -e refused ]]
    done <<'END'
optimizer.lr=log(0..1) --trials 2|has no logarithm
optimizer.lr=uniform(1..0.5) --trials 2|is empty
optimizer.lr=normal(0..1) --trials 2|is not a range
optimizer.lr=log(0.1,1) --trials 2|is not a range
optimizer.lr=log(a..b) --trials 2|is not a range
optimizer.lr=0.1,log(1..2) --trials 2|a range among other values
optimizer.lr=log(0.1..1)|--trials N
model.dropout1.rate=uniform(0..1.01) --trials 1|at the high end of model.dropout1.rate
seed=1,2 --trials 2|nothing to draw
--folds 1|at least 2
--folds 40|rows of the class
--folds 2 data.folds=3|with --folds
seed=1,2 --prune data.holdout=null|--prune needs scores
model.dense1.units=8,60000 model.dense1.repeat=40|in the trial model.dense1.units=60000
END
}

prunes() {
    sweep 0 "$RATES" --trials 8 --prune --out pruned --json
    expect_json stdout 'map([.step, .reason]) | sort == [[3, "pruned"], [3, "pruned"], [3, "pruned"],
        [3, "pruned"], [6, "pruned"], [6, "pruned"], [12, "pruned"], [24, "epochs"]]'
    # Those that went on were the better at the first pause.
    cat pruned/*/metrics.jsonl | jq -c 'select(.event == "end")' >ends
    # shellcheck disable=SC2016 # for jq to expand
    expect_json ends '(map(select(.step == 3)) | sort_by(.metrics.val.loss) | .[:4] | map(.out) | sort)
        == (map(select(.step == 6).out) | sort)'
    [[ $(cut -d, -f7 pruned/summary.csv | xargs) == "pruned_at 12 6 6 3 3 3 3" ]]
    # Pauses leave no mark on the winner, and a pruned trial is an ordinary run.
    expect_status 0 "$NNTRAIN" pruned/best.yaml --out winner
    expect_same_run winner "pruned/$(jq -r '.runs[0]' pruned/best.json)"
}

test_pruning_halves_the_trials_at_fixed_steps() {
    prunes
    sweep 0 "$RATES" --trials 3 --prune --out grown --jobs 1
    sweep 0 "$RATES" --trials 8 --prune --out grown --resume
    cmp {pruned,grown}/summary.csv
    local last
    last=optimizer.lr=$(tail -n 1 pruned/summary.csv | cut -d, -f2)
    expect_status 0 "$NNTRAIN" "pruned/$last/config.yaml" --out "pruned/$last" --resume
    expect_status 0 "$NNTRAIN" table.yaml "$last" --out alone
    expect_same_run alone "pruned/$last"
    sweep 0 "$RATES" --trials 8 --prune --out pruned --resume
    cmp {pruned,grown}/summary.csv
}

test_pruning_halves_the_trials_at_fixed_steps_gpu() {
    use_gpu
    prunes
}

cross_validates() {
    sweep 0 optimizer.lr=1e-6,3e-2 seed=1,2 --folds 3 --out folded --json
    expect_text folded/summary.csv "1,3e-2,6,0,"
    expect_json stdout "map(select(.overrides[\"optimizer.lr\"] == 0.03).metrics.val.loss)
        | add / 6 - $(sed -n 2p folded/summary.csv | cut -d, -f5) | fabs < 1e-6"
    [[ $(head -n 1 folded/out_of_fold.csv) == '"index","id","fold","label","probability",'* ]]
    diff <(tail -n +2 folded/out_of_fold.csv | cut -d, -f2 | tr -d '"') <(tail -n +2 rows.csv | cut -d, -f1)
    # Each row has the answer of its own fold's two runs.
    local fold
    for fold in 1 2 3; do
        "$NNTRAIN" predict folded/optimizer.lr=3e-2,seed={1,2},data.fold=$fold rows.csv -o fold.csv --quiet
        paste -d, folded/out_of_fold.csv fold.csv | awk -F, -v fold=$fold '
            $3 == fold { rows++; bad += ($6 - $12) ^ 2 > 1e-9 } END { exit bad || rows != 20 }'
    done
}

test_folds_are_averaged_and_predict_each_row() {
    cross_validates
    "$NNTRAIN" predict folded rows.csv -o sweep.csv
    "$NNTRAIN" predict folded/optimizer.lr=3e-2,* rows.csv -o runs.csv
    cmp sweep.csv runs.csv
    if grep fold folded/best.yaml; then fail "the winner trains without folds"; fi
    expect_status 0 "$NNTRAIN" folded/best.yaml --out winner
    expect_text winner/config.yaml "lr: 3e-2"
    expect_status 0 "$NNTRAIN" eval folded/optimizer.lr=3e-2,seed=1,data.fold=2 --quiet
    expect_status 0 "$NNTRAIN" report folded
    expect_text folded/report.html "2 settings in 12 runs, ranked by their mean val loss"
    expect_text folded/report.html "<code>3e-2</code></td><td class='strong'>$(LC_ALL=C printf %.4f "$(jq .value folded/best.json)") <small>"
    expect_text folded/report.html "of optimizer.lr=3e-2,seed=1,data.fold=1 on 20 val samples"
    expect_status 2 "$NNTRAIN" eval folded
    expect_text stderr "folded/optimizer.lr=3e-2,seed=1,data.fold=1, which has the best setting"
    echo 'extends: folded/best.yaml' >onward.yaml
    expect_status 2 "$NNTRAIN" sweep onward.yaml optimizer.lr=1,2 --out folded --resume
    expect_text stderr "would replace its own config"
    echo '# mine' >>folded/best.yaml
    sweep 2 optimizer.lr=1e-6,3e-2 seed=1,2 --folds 3 --out folded --resume
    expect_text stderr "folded/best.yaml is not as a sweep wrote it"
}

test_folds_are_averaged_and_predict_each_row_gpu() {
    use_gpu
    cross_validates
}

test_a_group_stays_in_one_fold() {
    sweep 0 data.holdout=null data.holdout_group=clinic --folds 5 --out folded
    [[ $(paste -d, <(cut -d, -f4 rows.csv) <(cut -d, -f3 folded/out_of_fold.csv) | sort -u | wc -l) == 6 ]]
    expect_status 0 "$NNTRAIN" check folded/best.yaml
}

test_folds_take_the_place_of_the_datas_own_val() {
    table_config
    head -n 8 rows.csv >val.csv
    sweep 0 data.holdout=null data.val=val.csv callbacks.early_stop.patience=9 --folds 3 --out folded
    expect_text stderr "the data's own is not used"
    expect_json folded/data.fold=1/metrics.jsonl 'map(.samples // empty) | unique == [20]'
    expect_status 0 "$NNTRAIN" folded/best.yaml --out winner
    expect_json winner/metrics.jsonl 'map(.samples // empty) | unique == [7]'
}

test_a_search_is_ranked_on_val() {
    sweep 0 seed=1,2 data.test=rows.csv callbacks.evaluate.split=test --out both
    [[ $(head -n 1 both/summary.csv) == '"rank","runs","failed","val.loss.mean",'* ]]
    if grep optimistic stderr; then fail "val chose"; fi
    sweep 0 optimizer.lr=0.1,0.2 data.test=rows.csv data.holdout=null --out only
    expect_text stderr "the winner's score is optimistic"
}

test_losses_that_differ_in_kind_are_not_compared() {
    sweep 0 'class_weights=[1,1],[0.01,0.01]' 'metrics=[auc]' monitor=loss --out weighted
    expect_text stderr "class_weights changes the loss, so the trials are ranked by auc"
    expect_text stderr "classes of y"
    expect_json weighted/best.json '.[0] | .metric == "auc" and .mode == "max" and .value > 0.5'
    expect_status 0 "$NNTRAIN" report weighted
    expect_text weighted/report.html "ranked by their last val auc"
    expect_status 0 "$NNTRAIN" eval weighted
    expect_text stderr "the sweep's best run is weighted/class_weights="
    sweep 0 vars.k=1,0.01 'outputs={logits: output, cost: k * cross_entropy}' loss=cost 'metrics=[auc]' monitor=loss \
        --out scaled
    expect_text stderr "vars.k changes the loss"
}

test_trials_share_data_only_if_it_is_the_same() {
    sweep 0 vars.a=10,20 'vars.rows=a * 2' data.limit=rows train.epochs=1 data.holdout=0.2,0.25 --out grid --json
    expect_json stdout 'map([.overrides["vars.a"], .step]) | unique == [[10, 2], [20, 4]]'
    expect_text stderr "data.holdout changes the samples that are scored"
}

test_pruning_breaks_ties_by_the_loss() {
    sweep 0 optimizer.lr=1e-6,0.05 'metrics={same: 0 * accuracy}' monitor.mode=max --prune --out tied
    expect_text tied/best.yaml "lr: 0.05"
}

test_a_search_has_a_winner_if_its_favourite_fails() {
    table_config
    expect_status 1 faulty "write *optimizer.lr=0.05/metrics.jsonl 14 $ENOSPC" \
        "$NNTRAIN" sweep table.yaml optimizer.lr=0.05,0.001 --prune --out pruned --json
    expect_json stdout '.[-1] | .overrides["optimizer.lr"] == 0.001 and .reason == "epochs"'
    expect_text pruned/best.yaml "lr: 0.001"
}

test_a_trial_refuses_data_that_changed_under_the_sweep() {
    table_config
    mkdir -p grid/seed=2
    exec 9>grid/seed=2/.lock
    flock 9
    "$NNTRAIN" sweep table.yaml seed=1,2 --out grid &>log 9>&- &
    await grep -q '"end"' grid/seed=1/metrics.jsonl
    sed -i 2d rows.csv
    kill -KILL "$(pgrep -P $!)"
    exec 9>&-
    if wait $!; then fail "trials of different data were ranked"; fi
    expect_text log "its data is not what the sweep began with"
}

LONG=("$RATES" train.epochs=200 'callbacks.checkpoint.every=10 epochs' --trials 4 --folds 2 --prune)

expect_same_sweep() {
    local trial
    cmp "$1/summary.csv" "$2/summary.csv"
    cmp "$1/out_of_fold.csv" "$2/out_of_fold.csv"
    for trial in $(trials_of "$1"); do
        expect_same_run "$1/$trial" "$2/$trial"
    done
}

events_reach() {
    (($(cat "$1"/*/metrics.jsonl | wc -l) >= $2))
}

# Kills the sweep, its worker or both, as its logs pass each of some random lengths.
survives_kills() {
    sweep 0 "${LONG[@]}" --out whole
    local turn process victims
    RANDOM=19
    for turn in 0 1 2 3; do
        "$NNTRAIN" sweep table.yaml "${LONG[@]}" --out broken --resume &>/dev/null &
        process=$!
        await events_reach broken $((turn * 250 + RANDOM % 250 + 1))
        victims=$process
        ((turn % 2)) || victims+=" $(pgrep -P "$process" || true)"
        # shellcheck disable=SC2086 # one word for each process
        kill -KILL $victims 2>/dev/null || true
        wait "$process" 2>/dev/null || true
    done
    sweep 0 "${LONG[@]}" --out broken --resume
    expect_same_sweep whole broken
}

test_a_search_that_is_killed_repeats_exactly() {
    survives_kills
}

test_a_search_that_is_killed_repeats_exactly_gpu() {
    use_gpu
    survives_kills
}

# Whichever process first renames a checkpoint of that trial is killed.
test_the_others_go_on_after_a_crash() {
    sweep 0 seed=1,2,3 --jobs 3 --out whole
    expect_status 1 faulty 'rename *seed=2/last.safetensors* 1 -9' \
        "$NNTRAIN" sweep table.yaml seed=1,2,3 --jobs 3 --out broken
    expect_text stderr "a worker process died"
    expect_text stderr "1 of 3 trials failed"
    expect_same_run {whole,broken}/seed=1
    expect_same_run {whole,broken}/seed=3
    sweep 0 seed=1,2,3 --out broken --resume
    cmp {whole,broken}/summary.csv
}

# expect_each_as_alone OVERRIDE... trains the second fold's trials in `together` again, each by itself.
expect_each_as_alone() {
    local trial words
    for trial in $(trials_of together | grep fold=2); do
        IFS=, read -ra words <<<"${trial%/}"
        "$NNTRAIN" table.yaml "${words[@]}" "$@" --out "alone/$trial" &>/dev/null ||
            [[ $trial == *1e30* ]]
        expect_same_run {alone,together}/"$trial"
    done
}

# They differ in length, so some sit out the ends of rounds, and half of them diverge.
trains_as_alone() {
    local fixed=('optimizer.type=sgd' 'metrics=[auc]' data.folds=3 "$@")
    sweep 3 "${fixed[@]}" optimizer.lr=0.1,1e30 train.epochs=1,3 data.fold=1,2 --jobs 8 --out together
    expect_text stderr "4 of 8 trials failed"
    expect_each_as_alone "${fixed[@]}"
    rm -r alone together
}

test_a_trial_is_the_same_in_any_company() {
    trains_as_alone
}

test_a_trial_is_the_same_in_any_company_gpu() {
    use_gpu
    trains_as_alone precision=bf16
    trains_as_alone 'model.1={type: batch_norm}'
    trains_as_alone engine=library
}

# A batch of 256 makes so small a model worth packing, and 600 rows end in a short one.
test_a_packed_trial_is_the_same_in_any_company_and_resumes_alone_gpu() {
    use_gpu
    table_config 800
    local fixed=(precision=bf16 train.batch_size=256 model.dense1.units=48)
    sweep 0 "${fixed[@]}" seed=1,2,3,4,5 --out many
    sweep 0 "${fixed[@]}" seed=3,9 --jobs 1 --out few
    expect_same_run {many,few}/seed=3
    grep -qaE 'plan-[0-9a-f]+=0,1,(64|128|256),' many/seed=3/last.safetensors
    expect_json many/seed=3/metrics.jsonl 'last.metrics.val.loss < 0.4'

    sweep 0 "${fixed[@]}" train.epochs=2 seed=3,4 --out begun
    expect_status 0 "$NNTRAIN" table.yaml "${fixed[@]}" seed=3 --out begun/seed=3 --resume
    expect_same_tensors {many,begun}/seed=3
}

test_the_report_plots_the_score_against_each_key() {
    sweep 0 optimizer.type=sgd optimizer.lr=0.01,0.1,30 'model.dense1.activation=relu,silu' --out grid
    expect_status 0 "$NNTRAIN" report grid --quiet
    expect_text grid/report.html "aria-label='score against optimizer.lr'"
    [[ $(grep "score against model.dense1.activation" grid/report.html | grep -o '<circle' | wc -l) == 6 ]]
    # The highest rate gives losses in the thousands, which no axis reaches.
    expect_json grid/optimizer.lr=30,model.dense1.activation=relu/metrics.jsonl 'map(.loss) | max > 1000'
    sweep 0 optimizer.type=sgd,adam train.epochs=1 --out types
    expect_status 0 "$NNTRAIN" report types
    [[ $(grep -o "score against [a-z.]*" types/report.html) == "score against optimizer.type" ]]
    local title
    for title in 'loss (val)' 'score against optimizer.lr'; do
        grep -F "$title" grid/report.html | grep -o "<text class='y'[^>]*>[^<]*" | sed 's/.*>//' >ticks
        expect_json ticks 'length > 2 and max < 2'
    done
}
