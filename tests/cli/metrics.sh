# Metrics of a whole split, in runs. tests/metrics checks their values.
# shellcheck disable=SC2016 # the variables in single quotes are for jq
source "$ROOT/tests/support/runs.sh"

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
