#!/usr/bin/env bash
# sanitize-gpu.sh [memcheck] [racecheck] runs the tests that use the GPU: once plainly, and then
# under those tools of compute-sanitizer (default: both). TESTS='word ...' picks other tests.
set -euo pipefail
cd "$(dirname "$0")/../.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export NNTRAIN_REQUIRE_GPU=1 TEST_CACHE=${TEST_CACHE:-$work/cache}

# NCCL probes for kernels with calls that fail, and nntrain checks its own calls.
sanitizer="compute-sanitizer --target-processes all --require-cuda-init no --report-api-errors no"

memcheck() {
    TEST_UNDER="$sanitizer --tool memcheck --error-exitcode 1" make -s test TESTS="${TESTS:-gpu}"
}

# It is slow, so it gets the tests of kernels and not those of whole runs. It reports hazards inside
# the kernels of cuDNN and cuBLASLt (nvjet). cuDNN's crash if --kernel-name leaves them out, so the
# reports on both are dropped.
racecheck() {
    TEST_UNDER="$sanitizer --tool racecheck --print-limit 0 --log-file $work/races-%p" \
        make -s test TESTS="${TESTS:-gpu_library gpu_resident oracle_gpu gpu_fp32 gpu_tf32 gpu_bf16}"
    cat "$work"/races-* >"$work/all"
    if grep -E 'access at|Internal Sanitizer Error' "$work/all" | grep -vE '_cudnn|at nvjet_'; then
        return 1
    fi
    echo "no hazard outside NVIDIA's libraries, in $(grep -c 'RACECHECK SUMMARY' "$work/all") reports"
}

(($#)) || set -- memcheck racecheck
for tool; do
    [[ $tool == memcheck || $tool == racecheck ]] || {
        echo "usage: sanitize-gpu.sh [memcheck] [racecheck]" >&2
        exit 2
    }
done

# The plain run fills the cache. Timing cuDNN's engines under a tool would take many minutes.
make -s -j"$(nproc)" test TESTS="${TESTS:-gpu}"
for tool; do
    echo "== $tool"
    "$tool"
done
