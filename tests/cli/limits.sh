# Past a limit comes exit 2 and its name, and never a crash or a long wait.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

# capped TEXT ARGUMENT... runs nntrain with 1 GiB of memory and a few seconds of CPU time.
capped() {
    (
        # AddressSanitizer is several times slower, and its shadow memory fits under no cap.
        if grep -q __asan_init "$NNTRAIN"; then
            ulimit -t 60
        else
            ulimit -t 5 -v $((1 << 20))
        fi
        expect_status 2 "$NNTRAIN" "${@:2}"
    )
    expect_text stderr "$1"
}

test_model_limits() {
    tiny_config
    capped "100000" tiny.yaml 'model=[{type: relu, repeat: 100001}]'
    capped "100000" tiny.yaml 'model=[{type: sequence, repeat: 1000, layers: [{type: relu, repeat: 1000}]}]'
    grep -q __asan_init "$NNTRAIN" ||
        capped "of memory" tiny.yaml 'model=[flatten, {type: dense, units: 10, repeat: 99000}]'
    capped "the limit is 8" tiny.yaml 'model=[{type: reshape, shape: [784, 1, 1, 1, 1, 1, 1, 1, 1]}]'
    capped "255" tiny.yaml "model.conv1.name=$(printf 'a%.0s' {1..256})"
}

test_data_limits() {
    tiny_config
    printf '\0\0\x08\x03\xff\xff\xff\xff\0\0\0\x1c\0\0\0\x1c' >huge.idx
    capped "huge.idx" tiny.yaml 'data.train={x: huge.idx, y: digits/train-labels-idx1-ubyte}'
    capped "16777216" tiny.yaml data.fields.y.classes=16777217
    printf '\x01\xe1\xf5\x05\0\0\0\0{' >huge.safetensors
    truncate -s 101M huge.safetensors
    capped "100 MB" eval huge.safetensors
    printf '\x93NUMPY\x02\0\x01\0\x10\0{' >huge.npy
    truncate -s 2M huge.npy
    capped "1 MiB" info huge.npy
    printf '\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x40\x01\0\0\x40\0\x08\0\0\0\0\x63\x61\x24\x66\0\0\0\0IDAT' >huge.png
    capped "2^28" info huge.png
    seq -s, 1000001 >wide.csv
    capped "1,000,000" info wide.csv
}

test_memory_is_checked_before_step_1() {
    if grep -q __asan_init "$NNTRAIN"; then skip "needs a cap on memory"; fi
    tiny_config
    capped "available" tiny.yaml 'model=[flatten, {type: dense, units: 200000}, {type: dense, units: 10}]'
    capped "batch" tiny.yaml data.limit=null train.batch_size=900 \
        'model=[{type: conv, filters: 2000, kernel: 1}, batch_norm, global_avg_pool, {type: dense, units: 10}]'
    [[ ! -e runs ]]
}
