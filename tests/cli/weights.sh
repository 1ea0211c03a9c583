# `weights` from a published model's folder, and using them with no training.

# tensor_file PATH NAME SHAPE DIGIT... writes one bf16 tensor, whose values are 0, 1 or 2.
tensor_file() {
    local header value
    local -A bits=([0]='\x00\x00' [1]='\x80\x3f' [2]='\x00\x40')
    header="{\"$2\":{\"dtype\":\"BF16\",\"shape\":$3,\"data_offsets\":[0,$((2 * ($# - 3)))]}}"
    {
        printf '\x65\0\0\0\0\0\0\0%-101s' "$header"
        for value in "${@:4}"; do printf '%b' "${bits[$value]}"; done
    } >"$1"
}

# A dense layer in two shards, stored as [in, out].
publish() {
    mkdir -p "$1"
    tensor_file "$1/one.safetensors" net.fc.kernel '[3,2]' 1 0 0 1 2 2
    tensor_file "$1/two.safetensors" net.fc.bias '[2]' 0 1
    echo '{"weight_map": {"net.fc.kernel": "one.safetensors", "net.fc.bias": "two.safetensors"}}' \
        >"$1/model.safetensors.index.json"
    printf '%s\n' 1,2,3 >row.csv
    cat >net.yaml <<END
device: cpu
data: {fields: {x: {shape: [3]}}}
model: [{type: dense, units: 2}]
weights: {file: $1, rename: {dense1: net.fc, weight: kernel}, transpose: dense1.weight}
END
}

expect_the_answer() {
    expect_status 0 "$NNTRAIN" predict net.yaml row.csv --json "$@"
    [[ $(jq -c .value stdout) == '[7,9]' ]] || fail "$(cat stdout)"
}

test_a_config_predicts_and_exports_from_shards() {
    publish model
    expect_the_answer
    expect_status 0 "$NNTRAIN" export net.yaml -o net.onnx
    expect_status 0 "$NNTRAIN" export net.yaml -o plain.safetensors
    expect_the_answer weights=null weights=plain.safetensors
    expect_status 2 "$NNTRAIN" export net.yaml -o model/two.safetensors
    expect_text stderr "would replace an input"
}

test_the_hubs_cache_serves_as_the_folder() {
    publish cache/snapshots/bbb
    mkdir cache/{refs,blobs} cache/snapshots/aaa
    mv cache/snapshots/bbb/one.safetensors cache/blobs/1f
    ln -s ../../blobs/1f cache/snapshots/bbb/one.safetensors
    expect_status 2 "$NNTRAIN" predict net.yaml row.csv weights.file=cache
    expect_text stderr "none of the 2 snapshots"
    printf bbb >cache/refs/main
    expect_the_answer weights.file=cache
}

expect_refusal() {
    expect_status 2 "$NNTRAIN" predict net.yaml row.csv "${@:2}"
    expect_text stderr "$1"
}

test_nothing_is_left_unloaded_in_silence() {
    publish model
    expect_refusal "has net.fc.bias, which would be left unloaded" model.dense1.bias=false
    expect_status 0 "$NNTRAIN" predict net.yaml row.csv model.dense1.bias=false 'weights.ignore=*.bias'
    expect_refusal "no tensor net.fc.weight for dense1.weight" weights.rename.weight=null
    expect_refusal "net.fc.kernel is [3, 2]" weights.transpose=null
    expect_refusal "'dense2' matches none" weights.transpose=dense2
    expect_refusal "rests on dense1.bias, which weights.match leaves untrained" 'weights.match=!*.bias'
    expect_refusal "no 'weights'" weights=null
    expect_refusal "'standardize' needs the training data" data.fields.x.standardize=true
}

test_what_is_not_a_model_is_named() {
    publish model
    expect_status 2 "$NNTRAIN" predict model row.csv
    expect_text stderr "nntrain draft --from model"
    printf '%s\n' 'version https://git-lfs.github.com/spec/v1' 'size 9' >model/one.safetensors
    expect_refusal "one.safetensors: the file is a Git LFS pointer"
    rm model/one.safetensors
    expect_refusal "one.safetensors"
    echo '{"weight_map": {"net.fc.bias": "../model/two.safetensors"}}' >model/model.safetensors.index.json
    expect_refusal "'../model/two.safetensors' is not a file beside it"
    rm model/*
    touch model/pytorch_model.bin
    expect_refusal "only in pytorch_model.bin, a Python pickle"
}
