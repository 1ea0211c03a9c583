# A plan that was chosen by timing stays chosen.
source "$ROOT/tests/support/runs.sh"

plan_of() {
    grep -aoE 'plan-[0-9a-f]+=[0-9,]+' "$1/last.safetensors"
}

# Its blocks may take more rows or fewer, and the cost model cannot tell which is better.
close_config() {
    cat >close.yaml <<END
device: $DEVICE
data: {generate: {x: randn(8), y: "x[:2]"}}
model: [{type: dense, units: 16, activation: tanh}, {type: dense, units: 2}]
loss: mse
train: {steps: 4, batch_size: 1024}
callbacks: {evaluate: {every: [], samples: 8}}
END
}

test_a_repeat_and_a_resume_keep_the_plan_that_won_on_a_gpu() {
    use_gpu
    close_config
    export XDG_CACHE_HOME=$PWD/cache
    expect_status 0 "$NNTRAIN" close.yaml --out whole
    local kernels other entry
    kernels=$(echo cache/nntrain/*.kernels)
    expect_status 0 "$NNTRAIN" close.yaml --out parts train.steps=2
    [[ $(echo cache/nntrain/*.kernels) == "$kernels" ]] || fail "a warm start compiled something"

    # Without its choices, the cache would time the plans again. A resume does not.
    rm cache/nntrain/*.plan
    expect_status 0 "$NNTRAIN" close.yaml --out parts --resume
    expect_same_tensors whole parts
    entry=$(plan_of whole)
    [[ $(plan_of parts) == "$entry" ]]
    other=$(cat cache/nntrain/*.plan | grep -aoF "${entry%=*}" || true)
    [[ -z $other ]] || fail "the resume chose a plan"
}
