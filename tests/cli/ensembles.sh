# `predict` with several runs.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

# expect_mean FILTER INPUT RUN...: the runs together give the mean of what each gives alone.
expect_mean() {
    local run
    for run in "${@:3}"; do
        "$NNTRAIN" predict "$run" "$2" --json --quiet | jq -s "map($1) | flatten"
    done >alone
    expect_status 0 "$NNTRAIN" predict "${@:3}" "$2" --json --quiet
    [[ ! -s stderr ]] || fail "--quiet shows $(cat stderr)"
    jq -s "map($1) | flatten" stdout >>alone
    expect_json alone '.[0] != .[1] and (transpose | length > 0 and
        all((.[:-1] | add / length) - .[-1] | fabs < 2e-5))'
}

cars() {
    head -n 61 "$ROOT/data/auto-mpg.csv" >cars.csv
    expect_status 0 "$NNTRAIN" "$ROOT/configs/tabular.yaml" device=cpu data.path=cars.csv \
        train.epochs=2 "$@"
}

test_classifiers_are_averaged_by_their_probabilities() {
    tiny 0 --out first
    tiny 0 --out second seed=2 model.conv1.filters=2
    expect_mean '[.probabilities[]]' digits/train-images-idx3-ubyte first second/last.safetensors
    expect_status 0 "$NNTRAIN" predict first second/best.safetensors digits/train-images-idx3-ubyte
    expect_text stderr "the mean of 2 models, 1 of them with their best weights"
    cars --out cars
    expect_status 2 "$NNTRAIN" predict first cars digits/train-images-idx3-ubyte
    expect_text stderr "cars: "
}

# shellcheck disable=SC2016 # for jq to expand
SOFTMAX='map(exp) | add as $total | map(. / $total)'

test_each_step_of_a_language_model_is_averaged_by_its_probabilities() {
    text_config
    tiny 0 --out first train.epochs=1
    tiny 0 --out second train.epochs=1 seed=2
    head -n 2 verse.txt >start.txt
    expect_mean ".value[] | $SOFTMAX" start.txt first second
}

test_logits_for_soft_targets_are_averaged_by_their_probabilities() {
    { echo a,p,q && seq 9 | awk '{ print $1 ",0." $1 ",0." 10 - $1 }'; } >rows.csv
    echo '{device: cpu, data: {path: rows.csv, fields: {x: {columns: [a]}, y: {columns: [p, q]}}},
        model: [{type: dense, units: 2}], loss: cross_entropy}' >net.yaml
    local seed
    for seed in 1 2; do
        expect_status 0 "$NNTRAIN" net.yaml --out "shares-$seed" "seed=$seed"
        expect_status 0 "$NNTRAIN" net.yaml --out "chance-$seed" "seed=$seed" loss=bce \
            'data.fields.y.columns=[p]' model.dense1.units=1
    done
    expect_mean "[.value[]] | $SOFTMAX" rows.csv shares-1 shares-2
    expect_mean '1 / (1 + (-.value[0] | exp))' rows.csv chance-1 chance-2
}

# Each fold standardises the target by its own rows, so their raw outputs could not be averaged.
test_regressions_are_averaged_in_their_own_units() {
    cars --out first data.folds=3 data.fold=1
    cars --out second data.folds=3 data.fold=2
    expect_mean .value cars.csv first second
    expect_status 2 "$NNTRAIN" predict first second cars.csv 'outputs.largest=argmax(x)'
    expect_text stderr "holds the numbers of classes"
    cars --out other data.fields.y.column=weight 'data.fields.x.columns=[cylinders]'
    expect_status 2 "$NNTRAIN" predict first other cars.csv
    expect_text stderr "other: this model cannot be averaged with the first"
}

# The sums of all the rows would take 72 MB, so the models run side by side, in batches of two sizes.
test_many_classes_are_averaged_as_the_rows_go_by() {
    { echo a,label && seq 3000 | awk '{ print $1 / 1000 "," $1 - 1 }'; } >rows.csv
    echo '{device: cpu, data: {path: rows.csv, limit: 8, fields: {y: {classes: 3000}}}, loss: cross_entropy,
        model: [{type: dense, units: classes}]}' >net.yaml
    expect_status 0 "$NNTRAIN" net.yaml --out first
    expect_status 0 "$NNTRAIN" net.yaml --out second seed=2 train.batch_size=700
    sed -n '1p;2992,$p' rows.csv >few.csv
    "$NNTRAIN" predict first second rows.csv | tail -n 10 | cut -d' ' -f2- >all
    "$NNTRAIN" predict first second few.csv | cut -d' ' -f2- | diff - all
    [[ $(wc -l <all) == 10 ]]
}

test_random_draws_are_not_averaged() {
    cars --out noisy 'outputs={guess: output + randn(1)}'
    expect_status 2 "$NNTRAIN" predict noisy noisy cars.csv --count 5
    expect_text stderr "guess is drawn at random"
}
