# Data that is larger than memory, and the cache of decoded images.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

# Writes large.yaml, for the data at a path. The model is small, so that the data is what counts.
large_config() {
    export XDG_CACHE_HOME=$PWD/cache
    cat >large.yaml <<END
device: cpu
threads: 2
data: {path: $1, holdout: 0.1}
model: [{type: avg_pool, size: 16}, flatten, {type: dense, units: classes}]
loss: cross_entropy
train: {steps: 20, batch_size: 4}
END
}

# same_under_cap FLAG KIB ARGUMENT... trains with and without that ulimit.
same_under_cap() {
    if grep -q __asan_init "$NNTRAIN"; then skip "needs a cap on memory"; fi
    rm -rf capped
    (ulimit "$1" "$2" && expect_status 0 "$NNTRAIN" large.yaml "${@:3}" --out capped)
    [[ -d free ]] || expect_status 0 "$NNTRAIN" large.yaml "${@:3}" data.images.cache=false --out free
    expect_same_tensors capped free
}

# 65,536 images of 64 by 64, which is 256 MiB. They are the digits over and over, cut up anyhow.
large_arrays() {
    mkdir large
    gzip -dc "$ROOT/data/mnist-sample/t10k-images-idx3-ubyte.gz" >digits.bin
    {
        printf '\0\0\10\3\0\1\0\0\0\0\0\100\0\0\0\100'
        while cat digits.bin; do :; done | head -c $((256 << 20)) || true
    } >large/train-images-idx3-ubyte
    {
        printf '\0\0\10\1\0\1\0\0'
        head -c 65536 digits.bin | tr -c '\0' '\1'
    } >large/train-labels-idx1-ubyte
    large_config large
}

test_arrays_of_four_times_a_cap_train_the_same() {
    large_arrays
    same_under_cap -d 65536
    same_under_cap -v 65536
    gzip -1 large/train-images-idx3-ubyte
    same_under_cap -v 65536
    [[ -z $(ls cache/nntrain) ]] || fail "files were left in the cache: $(ls cache/nntrain)"
}

leaves_in_classes() {
    local file class=0
    mkdir -p leaves/{0,1}
    for file in "$ROOT"/data/scores/*.png; do
        cp "$file" "leaves/$((class++ % 2))"
    done
    large_config leaves
}

test_images_of_four_times_a_cap_train_the_same() {
    leaves_in_classes
    local count side
    for count in {1..8}; do
        mkdir "leaves/0/copy$count"
        cp leaves/0/*.png "leaves/0/copy$count"
    done
    count=$(find leaves -name '*.png' | wc -l)
    side=$(awk -v count="$count" 'BEGIN { print int(sqrt(2 ^ 28 / 3 / count)) + 1 }')
    same_under_cap -v 65536 "data.fields.x.shape=[$side, $side, 3]" train.batch_size=1 train.steps=4
}

data_checksum() {
    rm -rf run
    expect_status 0 "$NNTRAIN" large.yaml 'data.fields.x.shape=[16, 16, 3]' "$@" --out run
    "$NNTRAIN" info run --json | jq -er .tensor_checksum
}

test_the_cache_is_used_until_a_file_changes() {
    leaves_in_classes
    local plain changed entries files=(leaves/0/*.png)
    plain=$(data_checksum)
    [[ ! -e cache/nntrain ]] || fail "a small set was cached"
    [[ $(data_checksum data.images.cache=true) == "$plain" ]]
    entries=$(ls -i cache/nntrain)
    [[ $(data_checksum data.images.cache=true) == "$plain" ]]
    [[ $(data_checksum data.images.cache=true data.fields.x.invert=true) != "$plain" ]]
    [[ $(data_checksum data.images.cache=true) == "$plain" ]] || fail "inverting changed the cache"
    [[ $(ls -i cache/nntrain) == "$entries" ]] || fail "the images were decoded again"

    # Other pictures, under the same names and times.
    local file
    for file in "${files[@]:1}"; do
        touch -r "$file" before
        cat "${files[0]}" >"$file"
        touch -r before "$file"
    done
    changed=$(data_checksum data.images.cache=true)
    [[ $changed != "$plain" && $changed == "$(data_checksum)" ]] || fail "the change was missed"
    [[ $(find cache/nntrain -type f | wc -l) == $(wc -l <<<"$entries") ]] || fail "old entries stay"
    [[ $(XDG_CACHE_HOME=/dev/null data_checksum data.images.cache=true) == "$changed" ]]
}
