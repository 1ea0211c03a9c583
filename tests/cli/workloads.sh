# The shipped configs, and weights from and for PyTorch.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

SAMPLE=$ROOT/data/mnist-sample

# header FILE prints a safetensors file's JSON.
header() {
    head -c "$(($(od -An -tu8 -N8 "$1") + 8))" "$1" | tail -c +9
}

# bytes_of RUN PREFIX prints the tensors whose names start so, in the order of their names.
bytes_of() {
    local start stop
    tensors "$1" >all.bin
    header "$1/last.safetensors" |
        jq -r --arg prefix "$2" 'to_entries | sort_by(.key)[] | select(.key | startswith($prefix))
            | .value.data_offsets | @tsv' |
        while read -r start stop; do
            head -c "$stop" all.bin | tail -c "$((stop - start))"
        done
}

# shipped NAME ARGUMENT... trains one of configs/.
shipped() {
    expect_status 0 "$NNTRAIN" "$ROOT/configs/$1.yaml" "device=$DEVICE" threads=1 "${@:2}"
}

# The Ising configs, on a few digits, which have the same shape and as many classes, and with the
# generator narrowed.
ising() {
    tiny_config
    shipped "$1" 'data={path: digits, holdout: 0.004, limit: 10}' train.batch_size=4 \
        networks.generator.conv_transpose1.filters=4 networks.generator.conv_transpose2.filters=4 \
        networks.generator.dense1.units=196 'networks.generator.reshape1.shape=[7, 7, 4]' "${@:2}"
}

test_a_gan_resumes_exactly_and_its_generator_can_be_frozen() {
    ising ising_gan --out whole train.steps=4
    ising ising_gan --out parts train.steps=2
    ising ising_gan --out parts train.steps=4 --resume
    expect_same_tensors whole parts

    ising ising_encoder --out encoder train.steps=3 weights.file=whole
    bytes_of whole generator. >before.bin
    bytes_of encoder generator. >after.bin
    [[ -s before.bin ]]
    cmp before.bin after.bin
}

test_a_gan_resumes_exactly_and_its_generator_can_be_frozen_gpu() {
    use_gpu
    test_a_gan_resumes_exactly_and_its_generator_can_be_frozen
}

test_a_flow_resumes_exactly() {
    local small=(networks.flow.conditional_hint1.repeat=2 callbacks.evaluate.samples=64)
    shipped banana_hint "${small[@]}" --out whole train.steps=110
    shipped banana_hint "${small[@]}" --out parts train.steps=7
    shipped banana_hint "${small[@]}" --out parts train.steps=110 --resume
    expect_same_tensors whole parts
}

test_a_flow_resumes_exactly_gpu() {
    use_gpu
    test_a_flow_resumes_exactly
}

# Untrained, a classifier's loss is 2.3 and the autoencoder's 543.
test_the_mnist_configs_learn() {
    local row name
    tiny_config
    for row in mnist_conv:1.2 mnist_conv_plateau:1.2 mnist_mlp:1.2 mnist_vae:230; do
        name=${row%:*}
        shipped "$name" data.path=digits data.holdout=0.1 train.batch_size=10 train.epochs=1 --out "$name"
        expect_json "$name/metrics.jsonl" "last.metrics.val.loss | . > 0 and . < ${row#*:}"
    done
}

test_the_resnets_have_their_sizes() {
    local row
    for row in fashion_resnet9:6571978 cifar10_resnet9:6573130 cifar10_resnet18:11173962; do
        expect_status 0 "$NNTRAIN" check "$ROOT/configs/${row%:*}.yaml" --json
        expect_json stdout ".[0].parameters == ${row#*:}"
    done
}

test_pytorch_weights_give_pytorch_scores() {
    local file=$ROOT/tests/cli/torch_digits.safetensors
    cat >net.yaml <<END
device: $DEVICE
precision: fp32
model:
  - {type: conv, filters: 4, kernel: 5, stride: 4}
  - {type: batch_norm, activation: relu}
  - flatten
  - {type: dense, units: classes}
loss: cross_entropy
metrics: [accuracy]
END
    expect_status 0 "$NNTRAIN" eval net.yaml "data.path=$SAMPLE" "weights=$file" --json
    header "$file" | jq '.__metadata__ | map_values(tonumber)' >>stdout
    expect_json stdout '(.[0].loss - last.loss | fabs) < 1e-5 and (.[0].accuracy - last.accuracy | fabs) < 1e-6'
}

# torch.json tells of the export that PyTorch loaded, and of the outputs that it then gave.
test_our_weights_give_our_outputs_in_pytorch() {
    local folder=$ROOT/tests/cli/exported
    expect_status 0 "$NNTRAIN" export "$folder" -o weights.safetensors
    header weights.safetensors | cat - "$folder/torch.json" >both.json
    expect_json both.json '(.[0] | del(.__metadata__)) == last.tensors'
    expect_json both.json "last.sha256 == \"$(tensors weights.safetensors | sha256sum | cut -c-64)\""
    expect_status 0 "$NNTRAIN" predict "$folder" "$folder/x.npy" --json
    cat "$folder/torch.json" >>stdout
    expect_json stdout 'length == 5 and ([[.[:-1][].value[]], [last.outputs[][]]] | transpose |
        all(.[0] - .[1] | fabs < 1e-5))'
}

test_pytorch_weights_give_pytorch_scores_gpu() {
    use_gpu
    test_pytorch_weights_give_pytorch_scores
}
