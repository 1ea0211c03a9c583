# Data that does not fit on the device, and models that do not.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

test_device_memory_is_a_size() {
    local size
    tiny_config
    for size in 512MiB '1.5 GiB' 2gb 4096B '2 * 3 KiB'; do
        expect_status 0 "$NNTRAIN" check tiny.yaml "data.device_memory=$size"
    done
    for size in 512 0MiB -1GiB 1e30GiB 5Mibs MiB '[1GiB]'; do
        expect_status 2 "$NNTRAIN" check tiny.yaml "data.device_memory=$size"
        grep -q "'device_memory' must be" stderr || fail "$size: $(cat stderr)"
    done
}

# The 960 + 40 samples take 785 kB. The first ring holds two batches a slot, and the second sixteen.
test_streaming_changes_nothing_gpu() {
    local engine run
    use_gpu
    for engine in library resident; do
        run=("engine=$engine" data.limit=950 'data.augment=[flip, mixup]')
        tiny 0 "${run[@]}" --out "$engine"
        ! grep -q streams stderr || fail "data that fits was streamed"
        tiny 0 "${run[@]}" data.device_memory=64KiB --out "$engine-streamed"
        grep -q streams stderr || fail "it does not say that it streams"
        expect_same_run "$engine" "$engine-streamed"

        tiny 0 "${run[@]}" data.device_memory=400KiB train.epochs=1 --out "$engine-resumed"
        tiny 0 "${run[@]}" data.device_memory=100KiB --out "$engine-resumed" --resume
        expect_same_tensors "$engine" "$engine-resumed"
    done
}

test_streamed_predictions_are_the_same_gpu() {
    local images=$ROOT/data/mnist-sample/train-images-idx3-ubyte.gz
    use_gpu
    tiny 0 --out run
    expect_status 0 "$NNTRAIN" predict run "$images" "$images" -o whole.npy
    expect_status 0 "$NNTRAIN" predict run "$images" "$images" -o streamed.npy \
        data.device_memory=4MiB
    grep -q streams stderr || fail "it does not say that it streams"
    cmp whole.npy streamed.npy
}

test_too_little_memory_is_refused_gpu() {
    use_gpu
    tiny 2 data.device_memory=1KiB
    grep -q 'make it at least [0-9]*KiB' stderr || fail "$(cat stderr)"

    cat >wide.yaml <<END
device: cuda
data: {generate: {x: randn(256)}}
model:
  - {type: reshape, shape: [16, 16, 1]}
  - {type: conv, filters: 256, kernel: 3, padding: same, activation: relu, repeat: 64}
loss: mean(output)
train: {steps: 1, batch_size: 30000}
END
    expect_status 2 "$NNTRAIN" bench wide.yaml
    grep -q 'of GPU memory.* would fit' stderr || fail "$(cat stderr)"
}
