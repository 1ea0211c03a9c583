# Metrics of a whole split, in runs. tests/metrics checks their values.
# shellcheck disable=SC2016 # the variables in single quotes are for jq
source "$ROOT/tests/support/runs.sh"

# The real steps of x are 4, 8, 4, 8, those of y are ten times that, and one label in four is a 1.
test_statistics_and_class_weights_leave_padding_out() {
    printf '%s\n' n,x1,x2,x3,y1,y2,y3,c1,c2,c3 1,4,0,0,40,0,0,0,0,0 3,8,4,8,80,40,80,0,1,0 >rows.csv
    echo '{device: cpu, data: {path: rows.csv, fields: {n: {column: n},
        x: {columns: ["x*"], shape: [3, 1], standardize: true}, y: {columns: ["y*"], standardize: true}}},
        model: [{type: padding, length: n}, {type: dense, units: 1, init: zeros}],
        outputs: {seen: x}, loss: mse, optimizer: {lr: 1e-12}}' >net.yaml
    expect_status 0 "$NNTRAIN" net.yaml --out run
    expect_status 0 "$NNTRAIN" net.yaml --out run --resume train.epochs=2
    expect_status 0 "$NNTRAIN" predict run rows.csv --json
    expect_json stdout '.[1].value | flatten == [1, -1, 1]'
    expect_status 0 "$NNTRAIN" predict run rows.csv --output output --json
    expect_json stdout '.[1].value | flatten | map(round) == [60, 60, 60]'
    # With weights that average 1 over the real steps, a logit of 0 costs log 2.
    expect_status 0 "$NNTRAIN" eval net.yaml --split train --json loss=bce class_weights=balanced \
        'data.fields.y={columns: ["c*"], standardize: false}'
    expect_json stdout '.[0].loss * 1000 | round == 693'
}

# The real values of the second step are 6 and 10, and no row has a real fourth. The rest average 5.
test_gaps_are_filled_with_the_mean_of_real_steps() {
    printf '%s\n' n,x1,x2,x3,x4,y 1,1,0,0,0,0 2,2,6,0,0,0 3,3,,9,0,0 2,4,10,0,0,0 >rows.csv
    printf '%s\n' n,x1,x2,x3,x4,y 4,,,,,0 >empty.csv
    echo '{device: cpu, data: {path: rows.csv, test: empty.csv, missing: mean,
        fields: {n: {column: n}, x: {columns: ["x*"], shape: [4, 1]}, y: {column: y}}},
        model: [{type: padding, length: n, name: real}, global_avg_pool, {type: dense, units: 1}],
        outputs: {seen: x}, loss: mse, metrics: {total: sum(real)}}' >net.yaml
    expect_status 0 "$NNTRAIN" net.yaml --out run --json
    expect_json stdout '.[1].total == 43 / 4 and last.metrics.test.total == 24.5'
    expect_status 0 "$NNTRAIN" predict run empty.csv --json
    expect_json stdout '.[0].value | flatten == [2.5, 8, 9, 5]'
    # Later loads fill the gaps at once, and must come to the same data.
    expect_status 0 "$NNTRAIN" net.yaml --out run --resume train.epochs=2
    expect_status 0 "$NNTRAIN" sweep net.yaml seed=1,2 train.epochs=2 --out sweep
    expect_same_tensors run sweep/seed=1
    expect_status 0 "$NNTRAIN" net.yaml seed=2 --out sweep/seed=2 --resume train.epochs=2
    expect_status 0 "$NNTRAIN" sweep net.yaml seed=1,2 train.epochs=2 --out sweep --resume
}

# The same samples, padded to 3 steps and to 6.
test_metrics_of_a_whole_split_leave_padding_out() {
    local steps
    for steps in 3 6; do
        cat >padded.yaml <<END
device: cpu
data:
  generate:
    n: 1 + 2 * (rand(1) > 0.5)
    x: reshape([$(seq -s, "$steps")], $steps, 1) * n
model: [{type: padding, length: n}, {type: dense, units: 2, activation: tanh}]
loss: mean(output)
metrics:
  - rmse(output[:1], x)
  - r2(output[:1], x)
  - auc(output, x > 2)
  - f1(output[1:], x > 2)
  - perplexity(output, x > 2)
callbacks: {evaluate: {samples: 20}}
END
        expect_status 0 "$NNTRAIN" eval padded.yaml --json
        jq '.loss, (to_entries[] | select(.key | test("output")).value) | . * 1e4 | round' stdout >"scores-$steps"
    done
    [[ $(wc -l <scores-3) == 6 ]]
    diff scores-3 scores-6
}

test_a_metric_of_a_whole_split_steers_a_run() {
    tiny 0 --out run 'metrics=[auc, accuracy, f1]' monitor=f1
    expect_json run/metrics.jsonl '
        map(select(.event == "eval")) as $evals | last as $last |
        ($evals | all(keys_unsorted | map(select(IN("auc", "accuracy", "f1"))) == ["auc", "accuracy", "f1"])) and
        (map(select(.event == "train")) | all(has("accuracy") and (has("f1") | not))) and
        $last.best.value == ($evals | map(.f1) | max)'
    expect_status 0 "$NNTRAIN" eval run --json
    expect_json stdout '.[0] | (.f1 - (.confusion as $m | [range($m | length) as $c |
        (($m[$c] | add) + ($m | map(.[$c]) | add)) as $both |
        select($both > 0) | 2 * $m[$c][$c] / $both] | add / length) | fabs) < 1e-6'
}

# The last layer is frozen at zero, so every estimate is the mean of its column.
units_config() {
    printf '%s\n' a,low,high 0,9,1300 1,11,700 >rows.csv
    echo '{device: cpu, data: {path: rows.csv, fields: {y: {columns: [low, high], standardize: true}}},
        model: [{type: dense, units: 1}, {type: dense, units: 2, init: zeros}], freeze: dense2,
        outputs: {both: output, second: "output[1]"}, loss: mse}' >net.yaml
}

test_rmse_is_in_the_targets_units_however_it_is_written() {
    units_config
    expect_status 0 "$NNTRAIN" eval net.yaml --split train --json 'metrics={one: "rmse(output[1], y[1])",
        swapped: "rmse(y, output)", capped: "rmse(min(second, 700), y[1])",
        ratio: "rmse(output[1] / output[0], 101)"}'
    expect_json stdout '.[0] | [.one, .swapped, .capped, .ratio] | map(. * 10 | round) == [3000, 1505, 4243, 10]'
}

test_predict_restores_units_under_a_loss_that_is_written_out() {
    units_config
    local case loss output wanted
    for case in 'sum(abs(y - output));both;[10,1000]' 'mse(y, output);both;[10,1000]' \
        'mse(second, y[1]);second;1000' 'sum(abs(y[1] - output));both;[1000,1000]' \
        'mse(x - output, y);both;[0,0]'; do
        IFS=';' read -r loss output wanted <<<"$case"
        expect_status 0 "$NNTRAIN" net.yaml "loss=$loss" --out run --overwrite
        expect_status 0 "$NNTRAIN" predict run rows.csv --output "$output" --json
        expect_json stdout "([.[0].value] | flatten) == ([$wanted] | flatten)"
    done
    expect_text stderr "stays in standardised units"
    expect_status 2 "$NNTRAIN" net.yaml 'loss=mean(abs(y - reshape(output, 2, 1)))'
    expect_text stderr "broadcast both ways"
    expect_status 2 "$NNTRAIN" net.yaml 'loss=mean((1 - y) * reshape(output, 2, 1))'
    expect_text stderr "broadcast both ways"
}

# The network gives a mean of 0.5 and a spread of 2, in units in which y is 1000 +- 300.
test_predict_restores_the_units_of_a_gaussian_head() {
    printf '%s\n' a,y 0,1300 1,700 0,1300 1,700 >rows.csv
    echo '{device: cpu, data: {path: rows.csv, fields: {y: {standardize: true}}}, freeze: dense2,
        model: [{type: dense, units: 1}, {type: dense, units: 2, init: zeros},
                {type: expr, value: "input + [0.5, log(2)]"}],
        outputs: {all: "concat(mu, sigma, upper, sigma^2, output[1], (upper + mu) / 2, 9 * mu)",
                  mu: "output[0:1]", sigma: "exp(output[1:2])", upper: mu + 2 * sigma,
                  z: (y - mu) / sigma}}' >net.yaml
    local loss
    for loss in 'normal_nll(z) + log(sigma)' '(y - mu)^2 / (2 * sigma^2 + 1e-6) + log(sigma)' \
        'mse(mu, y) * exp(-2 * output[1]) + 2 * output[1]'; do
        expect_status 0 "$NNTRAIN" net.yaml "loss=$loss" --out run --overwrite
        expect_status 0 "$NNTRAIN" predict run rows.csv --json
        expect_json stdout '.[0].value | .[3] /= 100 | .[4] |= exp | .[6] *= 2 | map(round) ==
            [1150, 600, 2350, 3600, 600, 1750, 9]'
        expect_text stderr "some of it stays in standardised units"
    done
    # A weight is no precision.
    expect_status 0 "$NNTRAIN" net.yaml 'loss=mse(mu, y) * sigmoid(output[1])' --out run --overwrite
    expect_status 0 "$NNTRAIN" predict run rows.csv --output sigma --json
    expect_json stdout '[.[0].value] | flatten | map(round) == [2]'
    expect_status 0 "$NNTRAIN" sweep net.yaml 'loss=mse(mu, y)' --folds 2 --out folds
    expect_text stderr "some of it stays in standardised units"
}

# Each network gives zeros, which stand for the columns' means.
test_predict_restores_the_units_of_samples() {
    printf '%s\n' a,b,c 9,1300,4 11,700,6 >rows.csv
    echo '{device: cpu, optimizer: {type: sgd, lr: 1e-12},
        data: {path: rows.csv, fields: {x: {columns: [a, b], standardize: true}, y: {column: c, standardize: true}}},
        networks: {maker: [{type: dense, units: 2, init: zeros}], critic: [{type: dense, units: 1}],
                   flow: [{type: coupling, hidden: 4}]}}' >net.yaml
    local gan='phases=[{name: d, update: [critic], loss: "mean(critic(concat(y, maker(randn(2)))) - critic(concat(y, x)))"},
        {name: g, update: [maker], loss: "-mean(critic(concat(y, maker(randn(2)))))"}]'
    local case objective output wanted
    for case in "${gan//$'\n'/};maker(randn(2));[10,1000]" \
        'loss=mse(maker(x), x);maker(randn(2));[10,1000]' \
        'loss=normal_nll(flow(concat(y, x))) - logdet(flow(concat(y, x)));inverse(flow, 0 * randn(3));[5,10,1000]' \
        'loss=normal_nll(flow(concat(y, x))) - logdet(flow(concat(y, x)));inverse(flow, 0 * randn(3))[2:];[1000]'; do
        IFS=';' read -r objective output wanted <<<"$case"
        expect_status 0 "$NNTRAIN" net.yaml "$objective" "outputs.drawn=$output" --out run --overwrite
        expect_status 0 "$NNTRAIN" predict run --json
        expect_json stdout "[.[0].value] | flatten | map(round) == $wanted"
        ! grep -q standardised stderr || fail "$(cat stderr)"
    done
    expect_status 0 "$NNTRAIN" predict run rows.csv 'outputs.code=flow(concat(y, x))' --output code --json
    expect_json stdout '.[0].value | map(fabs < 2) | all'
}

test_a_metric_never_changes_what_the_labels_are() {
    printf '%s\n' a,sign,stars,p,q 0,-1,1,1,1 1,1,3,0,1 2,1,5,0,0 >rows.csv
    echo '{device: cpu, data: {path: rows.csv, fields: {x: {column: a}, y: {column: sign}}},
        model: [{type: dense, units: 1}], loss: "mean(relu(1 - output * y))", metrics: [accuracy]}' >net.yaml
    expect_status 2 "$NNTRAIN" net.yaml
    expect_text stderr "would take the label -1 for 0"
    expect_status 0 "$NNTRAIN" net.yaml 'loss=mean(relu(1 - output * sum(one_hot(y) * [-1, 1])))'
    local stars=(data.fields.y.column=stars model.0.units=3 loss=cross_entropy)
    expect_status 2 "$NNTRAIN" net.yaml "${stars[@]}" 'metrics=["y == 5"]'
    expect_status 2 "$NNTRAIN" net.yaml "${stars[@]}" 'metrics=["mae(output[0], y)"]'
    expect_status 0 "$NNTRAIN" net.yaml "${stars[@]}" 'metrics=["argmax(output) == y"]'
    expect_status 0 "$NNTRAIN" net.yaml 'data.fields.y={columns: [p, q]}' model.0.units=2 loss=bce --out both
    expect_status 0 "$NNTRAIN" predict both rows.csv --json
    expect_json stdout '.[0] | (has("label") | not) and (.probabilities | keys) == ["p", "q"]'
}

test_one_column_of_a_softmax_is_a_probability() {
    printf '%s\n' a,label -2,0 -1,0 1,1 2,1 >rows.csv
    echo '{device: cpu, data: {path: rows.csv}, model: [{type: dense, units: 2}, softmax],
        outputs: {yes: "output[1:]"}, loss: cross_entropy, optimizer: {lr: 0.1}, train: {epochs: 30},
        metrics: {right: "accuracy(yes, y)", both: "f1(yes, y)"}}' >net.yaml
    expect_status 0 "$NNTRAIN" net.yaml --out run --json
    expect_json stdout 'last.metrics.train | .right == 1 and .both == 1'
    expect_status 0 "$NNTRAIN" predict run rows.csv --json
    expect_json stdout 'map(.label) == [0, 0, 1, 1]'
    expect_status 2 "$NNTRAIN" net.yaml 'metrics=["argmax(yes) == y"]'
    expect_text stderr "argmax of one element is always 0"
}

test_a_mask_of_bytes_that_are_0_and_1_is_not_scaled() {
    mkdir masks
    printf '\0\0\10\3\0\0\0\1\0\0\0\2\0\0\0\2\0\1\1\1' | tee masks/train-images.idx >masks/train-labels.idx
    echo '{device: cpu, data: masks, model: [{type: conv, filters: 1, kernel: 1}], loss: bce,
        metrics: {share: mean(y)}}' >net.yaml
    for loss in bce '1 - sum(sigmoid(output) * y) / sum(sigmoid(output) + y)'; do
        expect_status 0 "$NNTRAIN" eval net.yaml "loss=$loss" --split train --json
        expect_json stdout '.[0].share == 0.75'
    done
}

test_a_lone_number_is_the_score_of_two_classes() {
    printf '%s\n' a,label -2,0 -1,1 1,0 2,1 3,1 >rows.csv
    echo '{device: cpu, data: rows.csv, model: [{type: dense, units: 1}], loss: bce, metrics:
        {right: "accuracy(x[0], y)", area: "auc(x[0], y)", found: "recall(sigmoid(x[0]), y)"}}' >net.yaml
    expect_status 0 "$NNTRAIN" eval net.yaml --split train --json
    expect_json stdout '.[0] | [.right, .area, .found] | map(. * 30 | round) == [18, 25, 20]'
}

test_points_may_be_taken_from_each_other_in_pairs() {
    echo '{device: cpu, data: {generate: {x: randn(2), y: "[[0, 0], [3, 4]]"}},
        model: [{type: dense, units: 4, init: zeros}],
        loss: "mean(sum((reshape(output, 2, 1, 2) - y)^2, axis=2))"}' >net.yaml
    expect_status 0 "$NNTRAIN" eval net.yaml --json
    expect_json stdout '.[0].loss == 12.5'
}

test_a_logit_is_never_taken_for_a_quantity() {
    printf '%s\n' a,percent,flag 0,30.5,0 1,69.5,1 >rows.csv
    echo '{device: cpu, data: {path: rows.csv, fields: {x: {column: a}, y: {column: percent}}},
        model: [{type: dense, units: 1, init: zeros}], loss: bce}' >net.yaml
    expect_status 2 "$NNTRAIN" net.yaml
    expect_text stderr "bce needs a target from 0 to 1, but gets 30.5 from y"
    expect_status 2 "$NNTRAIN" net.yaml data.fields.y.standardize=true
    expect_status 0 "$NNTRAIN" net.yaml data.fields.y.scale=0.01 'metrics=[bce]' monitor=bce --out run
    expect_status 0 "$NNTRAIN" eval run --split train 'metrics=[auc]'
    expect_status 2 "$NNTRAIN" eval run --split train 'metrics=[rmse]'
    expect_text stderr "write rmse(sigmoid(output), y)"
    expect_status 0 "$NNTRAIN" eval net.yaml --split train --json data.fields.y.scale=0.01 \
        'metrics={miss: "mae(sigmoid(output), y)"}'
    expect_json stdout '.[0].miss - 19.5 | fabs < 1e-4'
    expect_status 2 "$NNTRAIN" net.yaml data.fields.y.column=flag loss=mse 'metrics=[f1]'
    expect_text stderr "f1(output - 0.5, y)"
}
