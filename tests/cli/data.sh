# The examples that bring their own data, previews, limits, and the script that fetches data.

# check_data STATUS KEY=VALUE... checks a small classifier on the data that the overrides give.
check_data() {
    local status=$1
    shift
    echo '{data: {}, model: [flatten, {type: dense, units: classes}], loss: cross_entropy,
        optimizer: adam, train: {epochs: 1, batch_size: 2}, threads: 2}' >data.yaml
    expect_status "$status" "$NNTRAIN" check data.yaml device=cpu "$@"
}

test_scores_are_learnt_and_predicted_as_scores() {
    expect_status 0 "$NNTRAIN" "$ROOT/configs/scores.yaml" --out run --json device=cpu
    tail -n 1 stdout | jq -e '.step == 30 * 13 and .metrics.train.accuracy == 1' >/dev/null
    expect_status 0 "$NNTRAIN" predict run "$ROOT"/data/scores/*.png --json device=cpu
    jq -r '"\(.file | sub(".*/"; "")),\(.label | numbers)"' stdout |
        cmp - <(tail -n +2 "$ROOT/data/scores/scores.csv")
}

test_a_table_is_predicted_in_its_own_units() {
    local table=$ROOT/data/auto-mpg.csv
    expect_status 0 "$NNTRAIN" "$ROOT/configs/tabular.yaml" device=cpu --out run --json
    tail -n 1 stdout | jq -e '.metrics.val.loss < 0.25' >/dev/null
    expect_status 0 "$NNTRAIN" predict run "$table" device=cpu --json
    # On average within 2.5 miles per gallon, where always guessing the mean is off by 6.5.
    paste -d, <(jq '.value[0]' stdout) <(tail -n +2 "$table") |
        awk -F, '{ sum += $1 > $NF ? $1 - $NF : $NF - $1 } END { exit !(NR == 392 && sum / NR < 2.5) }'

    printf 'origin;year;acceleration;weight;horsepower;displacement;cylinders\r\n' >cars.csv
    printf 'usa;70;;3504;130;307;8\r\nusa;70;11,5;3693;165;350;8\r\n' >>cars.csv
    local wanted
    wanted=$(jq -s '.[1].value[0]' stdout)
    expect_status 0 "$NNTRAIN" predict run cars.csv data.missing=drop device=cpu --json
    jq -se "length == 1 and .[0].index == 1 and (.[0].value[0] - $wanted | fabs) < 1e-3" stdout >/dev/null
}

test_preview_shows_what_the_network_gets() {
    cp -r "$ROOT/data/mnist-sample" digits
    check_data 0 data.path=digits --preview plain.png
    check_data 0 data.path=digits data.fields.x.transpose=true --preview turned.png
    cmp -s plain.png turned.png && fail "transposing changed nothing"
    expect_status 0 "$NNTRAIN" info plain.png --json
    # Six rows of eight digits at four times their size, with gaps and captions.
    jq -e '.shape == [6 * (112 + 18) + 2, 8 * (112 + 2) + 2, 1]' stdout >/dev/null

    check_data 2 data.path=digits --preview digits/preview.png
    expect_text stderr "would change the data"
    check_data 2 data.path="$ROOT/data/auto-mpg.csv" --preview table.png
    expect_text stderr "draws images"
}

test_data_that_would_not_fit_is_refused() {
    (ulimit -v 1048576 && "$NNTRAIN" --version) >/dev/null 2>&1 ||
        skip "this build cannot start under a limit on address space"
    printf '\0\0\10\2\377\377\377\377\0\0\3\20' >promise.idx
    ulimit -v 1048576
    check_data 2 data.path=promise.idx
    expect_text stderr "truncated"
    XDG_CACHE_HOME=/dev/null check_data 2 data.path="$ROOT/data/scores" 'data.fields.x.shape=[8000, 8000, 3]'
    expect_text stderr "a smaller shape"
}

# A copy of the script that expects the sample in place of MNIST. Its only mirror is a local folder.
copy_script() {
    export NNTRAIN_MIRRORS=$PWD/mirror
    cp -r "$ROOT/data/mnist-sample" mirror
    mkdir scripts
    cp "$ROOT/scripts/get-data.sh" scripts
    local file
    for file in mirror/*.gz; do
        sed -i "s/\(\"$(basename "$file" .gz)\"\]=\).*/\1$(gzip -dc "$file" | sha256sum | cut -c-64)/" \
            scripts/get-data.sh
    done
}

test_get_data_takes_the_first_sound_source() {
    copy_script
    cp -r mirror broken
    echo '<html>' >broken/t10k-labels-idx1-ubyte.gz
    gzip -d mirror/train-labels-idx1-ubyte.gz
    expect_status 0 scripts/get-data.sh mnist absent broken mirror
    expect_text stderr "broken/t10k-labels-idx1-ubyte.gz has the wrong SHA-256"
    check_data 0 data.path=data/mnist --json
    jq -e '.samples == {train: 4000, test: 1000}' stdout >/dev/null

    rm -r mirror
    expect_status 0 scripts/get-data.sh mnist
    expect_text stderr "is complete"
}

test_get_data_knows_shakespeare() {
    copy_script
    seq 1000 >mirror/input.txt
    sed -i "s/\(\"input.txt\"\]=\)[0-9a-f]*/\1$(sha256sum <mirror/input.txt | cut -c-64)/" scripts/get-data.sh
    expect_status 0 scripts/get-data.sh shakespeare "file://$PWD/mirror"
    cp -r "$ROOT/configs" .
    expect_status 0 "$NNTRAIN" check configs/tiny_gpt.yaml --json
    jq -e '.samples == {train: 3439, val: 6}' stdout >/dev/null
}

test_get_data_leaves_nothing_when_it_fails() {
    copy_script
    truncate -s 100 mirror/train-images-idx3-ubyte.gz
    expect_status 1 scripts/get-data.sh mnist
    expect_text stderr "cannot get mnist"
    [[ -z $(ls -A data) ]]
    expect_status 2 scripts/get-data.sh imagenet
}

test_labels_in_several_columns_need_one_picked() {
    printf '\0\0\10\2\0\0\0\2\0\0\0\3\0\5\7\1\6\7' >pairs.idx
    check_data 2 'data.train={x: pairs.idx, y: pairs.idx}'
    expect_text stderr "pick a column with data.fields.y.column"
    check_data 0 'data.train={x: pairs.idx, y: pairs.idx}' data.fields.y.column=0
}

test_idle_data_options_are_noted() {
    check_data 0 "data.path=$ROOT/data/mnist-sample" data.header=true data.missing=drop
    expect_text stderr "data.header has no effect"
    expect_text stderr "data.missing has no effect"
    printf 'a,y\n1,0\n2,1\n' >table.csv
    check_data 0 data.path=table.csv data.header=true data.missing=drop
    if grep "no effect" stderr; then fail "a table has a use for both"; fi
    check_data 0 "data.path=$ROOT/data/mnist-sample" data.train=table.csv
    expect_text stderr "data.path has no effect"
}
