# Runs that earlier releases stored. Each must predict, score and resume as it did under the release
# that made it. scripts/fixtures/record.sh recorded them; they are never recorded again.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

# Sums may be added in another order by now, so numbers agree only to rounding.
# shellcheck disable=SC2016 # for jq to expand
AGREES='def agrees($old):
    if ($old | type) == "number" then (. - $old | fabs) <= 2e-4 * ([1, ($old | fabs)] | max)
    elif ($old | type) == "array" then
        . as $new | length == ($old | length) and all(keys[]; . as $i | $new[$i] | agrees($old[$i]))
    elif ($old | type) == "object" then
        . as $new | all($old | keys[]; . as $key | $new[$key] | agrees($old[$key]))
    else . == $old end;'

fetch_stored() {
    cp -r "$ROOT/tests/fixtures/format-1/." .
}

# expect_answer FILE FILTER: stdout agrees with the recorded file, by a filter that gets it as $old.
expect_answer() {
    jq -es --slurpfile old "$1" "$AGREES (\$old | length) > 0 and ($2)" stdout >/dev/null ||
        fail "not what $1 holds:"$'\n'"$(cat stdout)"$'\n'"which is:"$'\n'"$(cat "$1")"
}

# expect_answers NAME RUN INPUT [DATA]. An answer may have gained members and rows since.
# shellcheck disable=SC2016
expect_answers() {
    expect_status 0 "$NNTRAIN" predict "$2" "data/$3" --json
    expect_answer "answers/$1.predict.jsonl" \
        'INDEX(.index) as $new | all($old[]; . as $row | $new["\(.index)"] | agrees($row))'
    [[ -n ${4:-} ]] || return 0
    expect_status 0 "$NNTRAIN" eval "$2" "data.path=data/$4" --json
    expect_answer "answers/$1.eval.jsonl" \
        '.[0] | agrees($old[0] | {step, split, samples, loss, accuracy, confusion})'
}

# expect_stored NAME INPUT DATA LONGER: the run answers as it did, and so does a copy that the
# override LONGER extends, whether from the user's config or from the run's own.
expect_stored() {
    local name=$1 input=$2 data=$3 longer=$4 config
    fetch_stored
    expect_answers "$name" "runs/$name" "$input" "$data"
    for config in "configs/$name.yaml" resumed/config.yaml; do
        rm -rf resumed && cp -r "runs/$name" resumed
        expect_status 0 "$NNTRAIN" "$config" ${data:+"data.path=data/$data"} "$longer" \
            --out resumed --resume
        expect_text stderr "resuming at step"
        if grep afresh stderr; then fail "some of its state was lost"; fi
        expect_answers "$name.resumed" resumed "$input" "$data"
    done
    expect_status 0 "$NNTRAIN" report "runs/$name" ${data:+"data.path=data/$data"}
    expect_status 0 "$NNTRAIN" export "runs/$name" -o model.onnx
}

test_a_conv_net() {
    expect_stored conv shapes-new.npy shapes.npz train.epochs=4
}

test_a_table_with_an_id_and_words() {
    expect_stored table orders-new.csv orders.csv train.epochs=4
}

test_a_standardised_target() {
    expect_stored regression orders-new.csv orders.csv train.epochs=4
    # Its best mae is in the target's units now, as are the values that it is compared with.
    expect_status 0 "$NNTRAIN" configs/regression.yaml --out runs/regression --resume --json
    expect_json stdout '.[-1] | .best.value > 100 and (.best.value / .metrics.val.mae - 1 | fabs) < 1e-5'
    expect_json resumed/metrics.jsonl '.[-1].best.step == 12'
}

test_sensors_that_were_read_as_an_image() {
    expect_stored sensors sensors-new.npy sensors.npz train.epochs=4
}

test_a_reshape_that_adds_an_axis() {
    expect_stored stated sensors-new.npy sensors.npz train.epochs=4
}

test_16_bit_images() {
    expect_stored deep deep-new deep train.epochs=4
}

test_a_flow() {
    expect_stored flow points-new.npy '' train.steps=8
}

test_a_bare_resume_finds_the_run_and_goes_on_twice() {
    fetch_stored
    expect_status 0 "$NNTRAIN" configs/stated.yaml --resume seed=2
    expect_status 0 "$NNTRAIN" configs/stated.yaml --resume train.epochs=3
    expect_text stderr "resuming at step 6 from runs/stated/"
    expect_status 0 "$NNTRAIN" configs/stated.yaml --resume train.epochs=4
    expect_answers stated.resumed runs/stated sensors-new.npy sensors.npz
}

test_a_run_that_stopped_early() {
    fetch_stored
    expect_answers stopped runs/stopped orders-new.csv orders.csv
    expect_status 0 "$NNTRAIN" configs/stopped.yaml --out runs/stopped --resume
    expect_answers stopped runs/stopped orders-new.csv orders.csv
}

test_a_sweep() {
    fetch_stored
    local sweep best
    best=optimizer.lr=$(sed -n 2p runs/sweep/summary.csv | cut -d, -f2)
    cmp <("$NNTRAIN" predict runs/sweep data/orders-new.csv) <("$NNTRAIN" predict "runs/sweep/$best" data/orders-new.csv)
    for sweep in sweep sweep-stopped; do
        expect_status 0 "$NNTRAIN" sweep configs/table.yaml optimizer.lr=0.001,0.05 \
            --out "runs/$sweep" --resume
        expect_answers sweep "runs/$sweep/optimizer.lr=0.05" orders-new.csv orders.csv
        diff <(cut -d, -f1-5 answers/sweep.summary.csv) <(cut -d, -f1-5 "runs/$sweep/summary.csv")
        expect_same_tensors {,"$ROOT/tests/fixtures/format-1/"}"runs/$sweep/optimizer.lr=0.001"
        expect_status 0 "$NNTRAIN" report "runs/$sweep" data.path=data/orders.csv
    done
}

test_a_sweep_goes_on_with_the_data_that_it_began_with() {
    fetch_stored
    local grid=(sweep configs/table.yaml 'optimizer.lr=0.001,0.05,0.01' --out runs/sweep --resume) trial
    expect_status 0 "$NNTRAIN" "${grid[@]}"
    for trial in 0.05 0.01; do
        head -c 20000 "runs/sweep/optimizer.lr=$trial/last.safetensors" | grep -ao '"nntrain.data":"[0-9a-f]*"'
    done >hashes
    [[ $(uniq -c hashes | xargs) == "2 "* ]] || fail "$(cat hashes)"
    cp runs/sweep/summary.csv first.csv
    expect_status 0 "$NNTRAIN" "${grid[@]}"
    cmp first.csv runs/sweep/summary.csv
}

test_a_sweep_is_ranked_the_right_way_up() {
    fetch_stored
    mkdir grid
    mv runs/stopped grid/trial
    cp -r grid/trial twin
    sed -i 's/"percent":[0-9.]*/"percent":1/g' twin/metrics.jsonl
    expect_status 0 "$NNTRAIN" report twin grid/trial -o both.html
    expect_text both.html "c0'></i>trial<"
    expect_status 0 "$NNTRAIN" sweep configs/stopped.yaml --out grid --resume
    expect_json grid/best.json '.[0] | .metric == "percent" and .mode == "max"'
}

test_its_weights_score_the_same_under_its_config() {
    fetch_stored
    local name
    for name in table stated; do
        expect_status 0 "$NNTRAIN" eval "configs/$name.yaml" "weights=runs/$name" --json
        # shellcheck disable=SC2016 # for jq to expand
        expect_answer "answers/$name.eval.jsonl" '.[0] | agrees($old[0] | {loss, confusion})'
    done
}

test_its_data_is_guarded() {
    fetch_stored
    sed -i 2d data/orders.csv
    expect_status 2 "$NNTRAIN" eval runs/table data.path=data/orders.csv
    expect_text stderr "the data has changed since training"
}
