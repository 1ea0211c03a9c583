# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

classifies() {
    tiny 0 --out run data.test=digits
    mv digits elsewhere
    expect_status 0 "$NNTRAIN" predict run elsewhere/train-images-idx3-ubyte --json
    expect_json stdout 'map(.index) == [range(1000)] and all(.probability > 0.1 and .probability <= 1)'
    # Its labels are those that evaluation counted, to within a near tie or two.
    local right
    right=$(paste <(jq .label stdout) <(od -An -tu1 -j8 -w1 -v elsewhere/train-labels-idx1-ubyte) |
        awk '$1 == $2' | wc -l)
    expect_json run/metrics.jsonl "(.[-1].metrics.test.accuracy * 1000 - $right | fabs) < 2.5"
}

test_a_classifier_gives_labels() {
    classifies
    local images=elsewhere/train-images-idx3-ubyte
    jq -r '"\(.index),\(.label)"' stdout >wanted
    expect_status 0 "$NNTRAIN" predict run --input "x=$images" -o labels.csv
    [[ $(head -n 1 labels.csv) == '"index","label","probability"'$(printf ',"probability_%d"' {0..9}) ]]
    tail -n +2 labels.csv | cut -d, -f1,2 | cmp - wanted
    expect_status 0 "$NNTRAIN" predict run "$images" "$images" --output conv1 -o features.npy
    expect_status 0 "$NNTRAIN" info features.npy --json
    expect_json stdout '.[0].arrays[0].shape == [2000, 7, 7, 4]'
    expect_status 0 "$NNTRAIN" predict run "$images" --output conv1 -o features.png
    expect_status 0 "$NNTRAIN" info features.png
}

test_a_classifier_gives_labels_gpu() {
    use_gpu
    classifies
}

test_predict_refuses() {
    tiny 0 --out run
    cp digits/train-images-idx3-ubyte images.npy
    local words cause
    while IFS='|' read -r words cause; do
        # shellcheck disable=SC2086 # several words
        expect_status 2 "$NNTRAIN" predict run $words
        expect_text stderr "$cause"
    done <<END
|needs the field x
--input z=images.npy|no field 'z'
--input images.npy|FIELD=FILE
images.npy --output conv2|conv2
images.npy -o out.txt|.csv, .npy or .png
images.npy -o out.png|not an image
images.npy -o ./images.npy|would replace an input
END
    cmp digits/train-images-idx3-ubyte images.npy
}

table_config() {
    cat >table.yaml <<END
device: cpu
data: {path: table.csv, fields: {x: {standardize: true}, y: {column: -1$1}}}
model: [{type: dense, units: $2}]
loss: $3
optimizer: {type: adam, lr: 0.1}
train: {epochs: 200, batch_size: 4}
END
}

test_names_stay_text() {
    printf '%s\n' size,kind 1,=1+1 2,=1+1 8,'"a ""b"", c"' 9,'"a ""b"", c"' >table.csv
    table_config "" classes cross_entropy
    expect_status 0 "$NNTRAIN" table.yaml --out run
    expect_status 0 "$NNTRAIN" predict run table.csv --json -o labels.csv
    expect_json stdout 'map(.label) == ["=1+1", "=1+1", "a \"b\", c", "a \"b\", c"]'
    expect_text labels.csv "0,\"'=1+1\","
    expect_text labels.csv '3,"a ""b"", c",'
}

test_a_target_gets_its_units_back() {
    printf '%s\n' size,price 1,1100 2,1200 3,1300 4,1400 >table.csv
    table_config ", standardize: true" 1 mse
    expect_status 0 "$NNTRAIN" table.yaml --out run
    printf '%s\n' size 5 >new.csv
    expect_status 0 "$NNTRAIN" predict run new.csv --json
    expect_json stdout '.[0].value[0] - 1500 | fabs < 1'
    printf '%s\n' size 5 NA 6 >gaps.csv
    expect_status 0 "$NNTRAIN" predict run gaps.csv data.missing=drop --json
    expect_json stdout 'map(.index) == [0, 2]'
}

test_draws_and_data_dependent_init() {
    cat >flow.yaml <<END
device: cpu
data: {generate: {x: 100 + 5 * randn(2)}}
networks: {flow: {layers: [act_norm]}}
outputs: {sample: "inverse(flow, randn(2))", z: flow(x), near: x + randn(2)}
loss: normal_nll(z) - logdet(z)
optimizer: {type: sgd, lr: 1e-6}
train: {steps: 2, batch_size: 512}
END
    # Two tiny steps could not find this mean: the first batch has set it.
    expect_status 0 "$NNTRAIN" flow.yaml --out run
    expect_status 0 "$NNTRAIN" predict run --count 3000 --json
    expect_json stdout 'map(.draw) == [range(3000)] and (map(.value) | unique | length) == 3000
        and (map(.value[0]) | add / length - 100 | fabs) < 1'
    printf '%s\n' 0,0 1000,1000 >points.csv
    expect_status 0 "$NNTRAIN" predict run points.csv --output near --count 2 --json
    expect_json stdout 'map([.index, .draw, .value[0] > 500]) ==
        [[0, 0, false], [0, 1, false], [1, 0, true], [1, 1, true]] and .[0].value != .[1].value'
}

test_one_logit_gives_labels_whatever_they_are() {
    local no yes
    table_config "" 1 bce
    while read -r no yes; do
        printf '%s\n' size,kind "1,$no" "2,$no" "8,$yes" "9,$yes" >table.csv
        expect_status 0 "$NNTRAIN" table.yaml --out "run$no"
        expect_status 0 "$NNTRAIN" predict "run$no" table.csv --json
        expect_json stdout "map(.label) == [$no, $no, $yes, $yes] and all(.probability > 0.9)"
    done <<END
0 1
1 2
-1 1
END
    # Fractions are soft targets, and three labels are a mistake.
    printf '%s\n' size,kind 1,0.1 2,0 8,0.9 9,1 >table.csv
    expect_status 0 "$NNTRAIN" check table.yaml --json
    expect_json stdout '.[0].fields.y == {shape: [1]}'
    printf '%s\n' size,kind 1,0 2,1 8,2 >table.csv
    expect_status 2 "$NNTRAIN" check table.yaml
    expect_text stderr "bce is for two classes"
}

test_images_on_the_wrong_backdrop_are_pointed_out() {
    local images=digits/train-images-idx3-ubyte
    tiny 0 --out run
    expect_status 0 "$NNTRAIN" predict run "$images"
    grep -q invert stderr && fail "the training images are thought to be inverted"
    { head -c 16 "$images" && tail -c +17 "$images" | LC_ALL=C tr '\0' '\377'; } >paper.idx
    expect_status 0 "$NNTRAIN" predict run paper.idx
    expect_text stderr "were light on dark, but these images are dark on light"
    expect_text stderr "data.fields.x.invert=true"
    expect_status 0 "$NNTRAIN" predict run paper.idx data.fields.x.invert=true
    grep -q invert stderr && fail "the advice is given again"
    expect_status 0 "$NNTRAIN" eval run "data.test={x: paper.idx, y: digits/train-labels-idx1-ubyte}"
    expect_text stderr "data.fields.x.invert=true"
}

test_a_model_of_a_table_refuses_an_image() {
    expect_status 0 "$NNTRAIN" "$ROOT/configs/tabular.yaml" device=cpu train.epochs=1 --out cars
    expect_status 2 "$NNTRAIN" predict cars "$ROOT/data/scores/leaf-01.png"
    expect_text stderr "not trained on images"
}
