# eval's classes, pictures, TensorBoard, export and report. scripts/ci/check-readers.py shows that other
# tools read the files.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

BOARD=events.out.tfevents.nntrain
SAMPLING=('callbacks.sample={output: conv1, every: 2 epochs, count: 6}')

# Two classes that the size tells apart, but for the last three rows.
names_run() {
    printf '%s\n' size,kind {1,2,3,1,2,3}',<script>' {7,8,9,7,8,9},=1+1 '8,<script>' 2,=1+1 1,=1+1 \
        >names.csv
    cat >names.yaml <<END
device: cpu
data: {path: names.csv, fields: {x: {standardize: true}, y: {column: kind}}}
model: [{type: dense, units: classes}]
loss: cross_entropy
metrics: [accuracy]
optimizer: {type: adam, lr: 0.1}
train: {epochs: 50, batch_size: 15}
END
    rm -rf run
    expect_status 0 "$NNTRAIN" names.yaml --out run "$@"
}

test_eval_counts_each_class() {
    local head
    for head in 'loss=cross_entropy' 'model.dense1.activation=softmax' \
        'model.dense1.units=1 loss=bce(output,y)' \
        'model.dense1.units=1 loss=bce(output,y) model.dense1.activation=sigmoid'; do
        # shellcheck disable=SC2086 # several words
        names_run $head
        expect_status 0 "$NNTRAIN" eval run --split train --json
        expect_json stdout '.[0] | .accuracy == 0.8 and .confusion == [[6, 1], [2, 6]] and .classes == [
            {label: "<script>", samples: 7, precision: 0.75, recall: 0.85714287},
            {label: "=1+1", samples: 8, precision: 0.85714287, recall: 0.75}]'
        expect_status 0 "$NNTRAIN" predict run names.csv --json
        expect_json stdout '[.[0, 6].label] == ["<script>", "=1+1"] and all(.probability > 0.6)'
    done
    expect_status 0 "$NNTRAIN" eval run --split train
    tr -s ' ' <stdout >squeezed
    expect_text squeezed "<script> 7 0.7500 0.8571"
    expect_text squeezed "=1+1 2 6"
}

test_eval_does_not_score_val_in_place_of_the_file_it_is_given() {
    printf '%s\n' size 1 9 >new.csv
    names_run data.holdout=0.2 data.test=new.csv
    expect_status 0 "$NNTRAIN" eval run --json
    expect_json stdout '.[0].split == "val"'
    expect_status 2 "$NNTRAIN" eval run data.test=new.csv --quiet
    expect_text stderr "data.test has no labelled samples to score"
    expect_status 2 "$NNTRAIN" eval run data.test=new.csv --split test
    expect_text stderr "data.test has no labelled samples to score"
    expect_status 0 "$NNTRAIN" eval run data.test=null
}

confusion_agrees_with_accuracy() {
    tiny 0 --out run data.test=digits
    expect_status 0 "$NNTRAIN" eval run --json
    # shellcheck disable=SC2016 # for jq to expand
    expect_json stdout '.[0] | (.confusion | map(add)) == [range(10) | 100] and
        ([range(10) as $i | .confusion[$i][$i]] | add) / 1000 == .accuracy'
}

test_confusion_agrees_with_accuracy() {
    confusion_agrees_with_accuracy
}

test_confusion_agrees_with_accuracy_gpu() {
    use_gpu
    confusion_agrees_with_accuracy
}

test_image_files_get_their_scores() {
    expect_status 0 "$NNTRAIN" "$ROOT/configs/scores.yaml" device=cpu threads=1 --out run
    local files
    mapfile -t files < <(tail -n +2 "$ROOT/data/scores/scores.csv" | cut -d, -f1)
    expect_status 0 "$NNTRAIN" predict run "${files[@]/#/$ROOT/data/scores/}" --json
    expect_json stdout "map(.label) == [$(tail -n +2 "$ROOT/data/scores/scores.csv" | cut -d, -f2 |
        paste -sd,)]"
}

samples_are_drawn() {
    tiny 0 --out plain
    tiny 0 --out run "${SAMPLING[@]}"
    expect_same_run plain run
    [[ $(cd run && echo *.png) == "sample-14.png sample-21.png" ]]
    if cmp -s run/sample-14.png run/sample-21.png; then fail "the pictures show no learning"; fi
    expect_status 0 "$NNTRAIN" info run/sample-21.png --json
    expect_text stdout "[20,29,1]"
}

test_samples_are_drawn() {
    samples_are_drawn
    tiny 2 --out other callbacks.sample.output=output
    expect_text stderr "draws images, but output is [10]"
    tiny 2 --out other callbacks.sample.output=conv9
    expect_text stderr "no output 'conv9'"
    [[ ! -e other ]]
}

test_samples_are_drawn_gpu() {
    use_gpu
    samples_are_drawn
}

test_a_resume_cuts_the_board_back() {
    local options=("${SAMPLING[@]}" 'callbacks.checkpoint.every=1 epoch'
        'callbacks.evaluate.every=1 epoch')
    tiny 0 --out whole "${options[@]}"
    tiny 0 --out short "${options[@]}" train.epochs=2
    cp -r whole run
    tiny 0 --out run --resume=run/step-14.safetensors "${options[@]}" train.epochs=2
    [[ $(wc -c <run/$BOARD) == $(wc -c <short/$BOARD) && ! -e run/sample-21.png ]]
    printf torn >>run/$BOARD
    tiny 0 --out run --resume "${options[@]}"
    [[ $(wc -c <run/$BOARD) == $(wc -c <whole/$BOARD) ]]
    cmp run/sample-21.png whole/sample-21.png
    tiny 0 --out run --overwrite
    expect_files run best.safetensors config.yaml $BOARD last.safetensors metrics.jsonl
}

test_exported_weights_score_the_same() {
    tiny 0 --out run train.ema=0.5
    expect_status 0 "$NNTRAIN" export run -o plain.safetensors --json
    expect_json stdout '. == [{event: "export", path: "plain.safetensors"}]'
    if grep -qa optimizer plain.safetensors; then fail "the export has optimizer state"; fi
    expect_status 0 "$NNTRAIN" eval tiny.yaml weights=plain.safetensors --json
    expect_json run/metrics.jsonl ".[-1].metrics.val.loss == $(jq .loss stdout)"
    rm -r digits
    expect_status 0 "$NNTRAIN" export run -o model.onnx
    expect_text model.onnx "[0,1,2,3,4,5,6,7,8,9]"
}

test_an_onnx_model_makes_its_own_bins() {
    "$NNTRAIN" draft "$ROOT/data/auto-mpg.csv" --target mpg -o cars.yaml
    expect_status 0 "$NNTRAIN" cars.yaml device=cpu train.steps=1 --out run
    expect_status 0 "$NNTRAIN" export run -o model.onnx
    # The input's axes: the batch, and six numbers and three origins.
    LC_ALL=C grep -aqPz 'batch\x0a\x02\x08\x09' model.onnx
}

test_an_onnx_output_never_has_the_name_of_an_input() {
    tiny 0 --out run model.dense1.name=x train.epochs=1
    expect_status 2 "$NNTRAIN" export run --output x -o model.onnx
    expect_text stderr "outputs.NAME=x with --output NAME"
    expect_status 0 "$NNTRAIN" export run outputs.scores=x --output scores -o model.onnx
}

test_export_and_report_refuse() {
    tiny 0 --out run
    cp -r run before
    local words cause
    while IFS='|' read -r words cause; do
        # shellcheck disable=SC2086 # several words
        expect_status 2 "$NNTRAIN" $words
        expect_text stderr "$cause"
    done <<END
export run|needs -o
export run -o model.pt|.onnx or .safetensors
export run -o run/last.safetensors|would replace an input
export run -o run/best.safetensors|would replace a checkpoint
export run -o model.safetensors --output conv1|is for ONNX
export run -o model.onnx --output conv2|no output 'conv2'
report run -o run/config.yaml|ends in .html
report run nowhere|nowhere does not exist
report digits|holds no run
report run data.path=nowhere|nowhere
END
    diff -r before run
}

test_names_stay_text_in_a_report() {
    names_run 'metrics={"acc": "accuracy(output, y)"}' 'name=<b>'
    mv run '<i>'
    expect_status 0 "$NNTRAIN" report '<i>' -o page.html
    expect_text page.html "<b>&#60;script&#62;</b> &rarr; <b class='wrong'>=1+1</b>"
    expect_text page.html "<h1>&#60;i&#62;</h1>"
    expect_text page.html "&#60;b&#62;"
    if grep -E '<script|<i>|https?:' page.html; then fail "the page has markup or a link"; fi
}

test_a_report_ranks_a_sweep() {
    tiny_config
    expect_status 0 "$NNTRAIN" sweep tiny.yaml optimizer.lr=1e-7,1e-2 --out rates
    expect_status 0 "$NNTRAIN" report rates
    [[ $(cat stdout) == rates/report.html ]]
    [[ $(grep -o '<code>[^<]*' rates/report.html | paste -sd' ') == "<code>1e-2 <code>1e-7" ]]
    expect_text rates/report.html "of optimizer.lr=1e-2 on 40 val samples"

    # A picture for each mistake, and each a whole PNG.
    expect_status 0 "$NNTRAIN" eval rates/optimizer.lr=1e-2 --json
    expect_json stdout "(1 - .[0].accuracy) * 40 | round == $(grep -c '<img' rates/report.html)"
    grep -o -m 1 "base64,[^']*" rates/report.html | cut -d, -f2 | base64 -d >mistake.png
    expect_status 0 "$NNTRAIN" info mistake.png --json
    expect_text stdout "[28,28,1]"
}

test_a_report_ranks_as_the_sweep_does_without_evaluations() {
    tiny_config
    expect_status 0 "$NNTRAIN" sweep tiny.yaml optimizer.lr=1e-7,3e-3,1e-2,3e-2 \
        'callbacks.evaluate.every=[]' --out rates
    expect_status 0 "$NNTRAIN" report rates
    expect_text rates/report.html "ranked by their last val accuracy"
    diff <(grep -o '<code>[^<]*' rates/report.html | cut -d'>' -f2) \
        <(tail -n +2 rates/summary.csv | cut -d, -f2)
}

test_a_report_makes_do_with_what_is_left() {
    tiny 0 --out run
    head -c -20 run/metrics.jsonl >torn && mv torn run/metrics.jsonl
    mv digits moved
    expect_status 0 "$NNTRAIN" report run
    expect_text stderr "shows no predictions"
    expect_text run/report.html "unfinished at step 21"
    expect_text run/report.html "<polyline"
    expect_status 0 "$NNTRAIN" report run data.path=moved
    expect_text run/report.html "Worst mistakes"
    sed -i '2s/}$//' run/metrics.jsonl
    expect_status 2 "$NNTRAIN" report run
    expect_text stderr "run/metrics.jsonl:2:1: this is not an event"
}
