# Which device a command takes, and what it says, with the driver of tests/preload/driver.c.
source "$ROOT/tests/support/runs.sh"

use_mock_driver() {
    export LD_LIBRARY_PATH
    LD_LIBRARY_PATH=$(dirname "${FAULTS:-$ROOT/build/faults.so}")/mock-driver${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    DEVICE=auto
    tiny_config
}

need_gpu_build() {
    ! grep -qF 'this build has no GPU support' "$NNTRAIN" || skip "this build has no GPU support"
}

expect_one_warning() {
    [[ $(grep -c '^warning: using the CPU: ' stderr) == 1 ]] || fail "not one warning: $(cat stderr)"
}

test_with_a_driver_every_command_says_once_that_it_uses_the_cpu() {
    use_mock_driver
    export MOCK_FAILURE=cuInit=100 # no device
    tiny 0 --quiet --json --out run
    expect_one_warning
    expect_status 0 "$NNTRAIN" sweep tiny.yaml seed=1,2,3 --jobs 2 --quiet --out sweep
    expect_one_warning
    expect_status 0 "$NNTRAIN" eval run
    expect_one_warning
    expect_status 0 "$NNTRAIN" predict run digits/train-images-idx3-ubyte
    expect_one_warning
    expect_status 0 "$NNTRAIN" predict run sweep digits/train-images-idx3-ubyte --quiet
    expect_one_warning
    tiny 0 --quiet device=cpu
    [[ ! -s stderr ]] || fail "$(cat stderr)"
}

test_without_a_driver_a_quiet_run_is_quiet() {
    [[ ! -e /proc/driver/nvidia/version ]] || skip "this machine has a driver"
    use_mock_driver
    export MOCK_FAILURE=cuDriverGetVersion=34 # as the toolkit's stub answers
    tiny 0 --quiet
    [[ ! -s stderr ]] || fail "$(cat stderr)"
    tiny 0
    expect_text stderr 'note: using the CPU: '
    expect_status 0 "$NNTRAIN" sweep tiny.yaml seed=1,2 --out sweep
    [[ $(grep -c 'using the CPU: ' stderr) == 1 ]] || fail "not once: $(cat stderr)"
}

test_an_old_driver_or_card_is_named() {
    need_gpu_build
    use_mock_driver
    MOCK_VERSION=11080 tiny 0 --quiet
    expect_one_warning
    expect_text stderr 'the NVIDIA driver is for CUDA 11.8'
    export MOCK_ARCHITECTURE=35
    tiny 0 --quiet
    expect_one_warning
    expect_text stderr 'the Mock GPU is sm_35'
    expect_status 0 "$NNTRAIN" info
    expect_text stdout 'the Mock GPU is sm_35'
}

test_a_busy_or_full_card_is_an_error() {
    need_gpu_build
    use_mock_driver
    export MOCK_FAILURE
    for MOCK_FAILURE in cuDevicePrimaryCtxRetain=46 cuDevicePrimaryCtxRetain=2 cuStreamCreate=2 cuInit=2; do
        tiny 1
        expect_text stderr 'see what is using the GPU with nvidia-smi'
        [[ ! -e runs ]]
    done
    expect_text stderr 'out of memory'
    expect_status 1 "$NNTRAIN" sweep tiny.yaml seed=1,2 --out sweep
    tiny 0 device=cpu
}
