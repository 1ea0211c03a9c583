# The parts of configs/cifar10_speedrun.yaml, through whole runs.
source "$ROOT/tests/support/runs.sh"

check_repeats_and_resumes() {
    speedrun_config
    expect_status 0 "$NNTRAIN" speedrun.yaml --out whole
    expect_json whole/metrics.jsonl 'map(select(.event == "train").loss) | .[-1] < .[0] - 0.1'
    expect_status 0 "$NNTRAIN" speedrun.yaml --out parts train.steps=10
    expect_status 0 "$NNTRAIN" speedrun.yaml --out parts --resume "$@"
    expect_same_tensors whole parts
}

test_muon_and_its_groups_resume_exactly() { check_repeats_and_resumes; }

test_they_do_on_a_gpu_even_if_the_data_then_streams() {
    use_gpu
    check_repeats_and_resumes data.device_memory=80KiB
}

test_a_new_run_starts_an_identity_as_one() {
    tiny_config
    tiny 0 --out run --json 'model=[{type: conv, filters: 1, kernel: 3, padding: same, init: identity}]' \
        'loss=mse(output, x)' metrics=null train.steps=1
    expect_json stdout 'map(select(.event == "train"))[0].loss == 0'
}

test_filters_from_a_file_are_not_whitened_again() {
    speedrun_config
    local still=('optimizer={type: sgd, lr: 0}' train.steps=1) run
    expect_status 0 "$NNTRAIN" speedrun.yaml --out first "${still[@]}"
    expect_status 0 "$NNTRAIN" speedrun.yaml --out second "${still[@]}" seed=2 weights=first
    expect_status 0 "$NNTRAIN" speedrun.yaml --out third "${still[@]}" seed=2 weights=first \
        'weights.match=!stem'
    for run in first second third; do
        "$NNTRAIN" export $run -o $run.safetensors >/dev/null
    done
    expect_same_tensors first.safetensors second.safetensors
    ! cmp -s <(tensors first.safetensors) <(tensors third.safetensors) || fail "it did not whiten"
}

# The metric is the ink on the left of each digit. A step logs one digit, so the log shows which way
# round it was.
test_an_alternating_flip_shows_each_image_both_ways_in_turn() {
    tiny_config
    local words=('data.augment={type: flip, alternate: true}' data.limit=20 train.batch_size=1
        'metrics={lean: "sum(x[:, :14, :]) - sum(x[:, 14:, :])"}' 'callbacks.log.every=1 steps' --json)
    local epochs='map(select(.event == "train").lean) | [.[:20], .[20:40], .[40:]]'
    tiny 0 "${words[@]}" train.shuffle=false data.augment=null --out plain
    jq -s "$epochs | .[0]" stdout >plain.json
    tiny 0 "${words[@]}" train.shuffle=false --out ordered
    expect_json stdout "$epochs + [$(<plain.json)] | transpose |
        all((.[0] + .[1] | fabs) < 1e-3 and .[0] == .[2]) and
        (map(select((.[0] - .[3] | fabs) < 1e-3)) | length | . > 3 and . < 17)"
    tiny 0 "${words[@]}" --out shuffled
    expect_json stdout "$epochs | (.[0] | tojson) != (.[2] | tojson) and ([(.[0] | sort), (.[1] | map(-.) | sort)] |
        transpose | all(.[0] - .[1] | fabs < 1e-3))"
}

test_views_can_be_added_to_a_trained_model_or_taken_away() {
    tiny 0 --out plain --json
    jq -s '.[-1].metrics.val.loss' stdout >plain.json
    tiny 0 --out viewed test_augment=translate --json
    jq -s '.[-1].metrics.val.loss' stdout >viewed.json
    ! cmp -s plain.json viewed.json || fail "the views changed nothing"
    expect_status 0 "$NNTRAIN" eval plain test_augment=translate --json
    expect_json stdout ".[0].loss == $(<viewed.json)"
    expect_status 0 "$NNTRAIN" eval viewed test_augment=null --json
    expect_json stdout ".[0].loss == $(<plain.json)"
    expect_status 0 "$NNTRAIN" export viewed -o viewed.onnx
    expect_text viewed.onnx Gather
}

test_a_group_needs_a_type_for_that_types_options() {
    tiny 2 'optimizer.groups=[{match: conv1, momentum: 0.9}]'
    expect_text stderr "give it a 'type'"
    tiny 2 'optimizer.groups=[{match: conv1, type: sgd, nesterov: true}]'
    expect_text stderr "needs a momentum"
}

test_a_schedule_ends_after_its_warm_up() {
    tiny 2 'optimizer.schedule={type: linear, warmup: 1 epoch, end: 5 steps}'
    expect_text stderr 'after the warm-up'
}
