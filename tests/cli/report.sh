# The report's plots of predictions.
source "$ROOT/tests/support/runs.sh"

# cars ARGUMENT... trains on the table of cars, and reports on the run.
cars() {
    cat >cars.yaml <<END
device: cpu
data:
  path: $ROOT/data/auto-mpg.csv
  holdout: 0.25
  fields: {x: {columns: [weight, displacement], standardize: true}}
optimizer: {lr: 0.03}
train: {epochs: 5}
END
    expect_status 0 "$NNTRAIN" cars.yaml --out run "$@"
    expect_status 0 "$NNTRAIN" report run
}

test_the_areas_under_the_roc_curves_are_the_metrics() {
    cars data.fields.y.column=origin 'model=[{type: dense, units: classes}]' loss=cross_entropy \
        'metrics={usa: "auc(output, y, 2)"}'
    local area
    area=$(jq -s 'map(select(.event == "eval")) | last.usa' run/metrics.jsonl)
    expect_text run/report.html "</i>usa</th><td>$(LC_ALL=C printf %.4f "$area")</td>"
    [[ $(sed -n '/<h2>ROC/p' run/report.html | grep -o '<polyline' | wc -l) == 3 ]]
}

test_a_quantity_is_plotted_in_its_own_units() {
    cars 'data.fields.y={column: mpg, standardize: true}' 'model=[{type: dense, units: 1}]' loss=mse
    grep 'Predicted against actual' run/report.html >plot
    expect_text plot "<b>mpg</b>"
    expect_text plot ">30</text>"
    [[ $(grep -o '<circle' plot | wc -l) == "$(jq -s 'map(select(.event == "eval")) | last.samples' run/metrics.jsonl)" ]]
}

# The masks are the digits' own pixels: background, faint ink and strong ink.
test_masks_are_shown_beside_their_pictures() {
    tiny_config
    local images=digits/train-images-idx3-ubyte
    { head -c 16 $images && tail -c +17 $images | LC_ALL=C tr '\001-\177\200-\377' '[\001*127][\002*]'; } \
        >digits/train-labels-idx1-ubyte
    tiny 0 --out run 'model=[{type: conv, filters: classes, kernel: 1}]' 'metrics={ink: "iou(output, y, 2)"}' \
        optimizer.lr=0.2
    expect_status 0 "$NNTRAIN" report run
    [[ $(grep -c "<img alt='sample .*<img alt='actual mask'.*<img alt='predicted mask'" run/report.html) == 6 ]]
    local share
    share=$(jq -s 'map(select(.event == "eval")) | last.ink' run/metrics.jsonl)
    grep -q "</i>2</th><td>[0-9,]*</td><td class='share' style='--share:$(LC_ALL=C printf %.3f "$share")'" run/report.html
}

test_mistakes_quote_their_texts() {
    { echo note,label && printf '%s\n' 'big <b> dog,'{x,y,x,y}; } >notes.csv
    echo '{device: cpu, data: {path: notes.csv, fields: {x: {column: note, tokens: words}}}, loss: cross_entropy,
        model: [{type: embedding, size: 2}, global_avg_pool, {type: dense, units: classes}]}' >net.yaml
    expect_status 0 "$NNTRAIN" net.yaml --out run
    expect_status 0 "$NNTRAIN" report run
    expect_text run/report.html "<q>big &#60; b &#62; dog</q>"
}
