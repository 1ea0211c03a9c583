# The README and the manual. Each page's `sh` and `yaml` blocks run in order, in a stand-in for a
# fresh clone with very little data. The `python` blocks are run by scripts/ci/check-readers.py.

PAGES=("$ROOT/README.md" "$ROOT"/docs/*.md)

# split_blocks PAGE FOLDER writes each fenced block as FOLDER/LINE.LANGUAGE.
split_blocks() {
    mkdir "$2"
    awk -v folder="$2" '
        /^ *```/ { file = file ? "" : sprintf("%s/%04d.%s", folder, NR, substr($1, 4)); next }
        file { print >file }' "$1"
}

# digits IMAGES LABELS writes 20 samples, two of each class, as IDX files.
digits() {
    gzip -dc "$ROOT/data/mnist-sample/t10k-images-idx3-ubyte.gz" >all.idx
    printf '\0\0\10\3\0\0\0\24\0\0\0\34\0\0\0\34' >"$1"
    head -c $((16 + 20 * 28 * 28)) all.idx | tail -c +17 >>"$1"
    printf '\0\0\10\1\0\0\0\24\0\1\2\3\4\5\6\7\10\11\0\1\2\3\4\5\6\7\10\11' >"$2"
}

# Makes the folder clone, with the files that the examples take to be the reader's own, and puts
# the stand-in programs on the PATH.
make_clone() {
    local name
    mkdir -p bin clone/{scripts,data/{mnist,ising,emnist},other-digits}
    cp -r "$ROOT/configs" clone
    cp "$ROOT"/scripts/{quickstart,test}.sh clone/scripts
    ln -s "$ROOT"/data/{mnist-sample,scores,auto-mpg.csv} clone/data
    for name in bin/{nntrain,make,sudo,mpirun,srun,tensorboard} clone/nntrain \
        clone/scripts/{install-packages.sh,get-data.sh,get-model.sh,ising.py}; do
        ln -s "$ROOT/tests/support/stand_in.sh" "$name"
    done
    export PATH=$PWD/bin:$PATH NNTRAIN_MIRRORS=$PWD/clone/data/mnist-sample

    for name in data/mnist/{train,t10k} data/emnist/letters-{train,test} other-digits/t10k; do
        digits "clone/$name-images-idx3-ubyte" "clone/$name-labels-idx1-ubyte"
    done
    gzip clone/data/emnist/*
    digits clone/data/ising/{spins,temperatures}.npy
    { echo day,sales && seq -f '2024-01-01 +%g days' 99 | date -u -f - +%F,%-u; } >clone/data/sales.csv
    { echo review,stars && seq 40 | sed -E 's/.*(.)$/It lasted & days,\1/'; } >clone/data/reviews.csv
    for name in {1..40}; do echo "ROMEO: Call me but love $name times."; done >clone/data/shakespeare
    sed 's/ROMEO/The nurse/' clone/data/shakespeare >clone/book.txt
    cp clone/data/sales.csv clone
    cp "$ROOT/data/scores/leaf-01.png" clone/seven.png
    mkdir -p clone/photos/{ants,bees}
    cp "$ROOT"/data/scores/leaf-0*.png clone/photos/ants
    cp "$ROOT"/data/scores/leaf-1*.png clone/photos/bees
    nntrain clone/configs/mnist_conv.yaml --out pretrained --quiet >/dev/null
    nntrain export pretrained -o clone/from_pytorch.safetensors >/dev/null 2>&1
}

# train_block FILE trains it as a file in configs/. A part of a config is first made whole.
train_block() {
    cp "$1" configs/example.yaml
    {
        grep -qE '^(extends|data):' "$1" || echo 'data: ../data/mnist'
        grep -qE '^(extends|model|networks):' "$1" ||
            echo 'model: [flatten, {type: dense, units: 10, repeat: 2}]'
        grep -qE '^(extends|loss|phases):' "$1" ||
            printf 'loss: cross_entropy\nmetrics: [accuracy]\n'
    } >>configs/example.yaml
    nntrain configs/example.yaml
}

# run_block FILE
run_block() {
    case $1 in
    *.sh) bash -euo pipefail "$1" ;;
    *.yaml) train_block "$1" ;;
    *. | *.json | *.c | *.python) ;; # a synopsis or some output; checked elsewhere
    *) echo "no test runs blocks of this language" && false ;;
    esac
}

test_every_example_runs() {
    local page block failed=0 found=()
    make_clone
    for page in "${PAGES[@]}"; do
        rm -rf blocks here
        split_blocks "$page" blocks
        cp -a clone here
        for block in "$PWD"/blocks/*; do
            [[ -e $block ]] || continue
            found+=("${block##*.}")
            (cd here && run_block "$block") >log 2>&1 && continue
            printf '%s, block %s:\n%s\n' "$page" "${block##*/}" "$(tail -n 5 log)" >&2
            failed=$((failed + 1))
        done
    done
    [[ " ${found[*]} " == *" sh "* && " ${found[*]} " == *" yaml "* ]] || fail "no examples were found"
    ((failed == 0)) || fail "$failed examples failed"
}

# resolve CONFIG prints it with its defaults filled in: a line for each top-level key, sorted.
resolve() {
    cp "$1" configs/mnist_conv.yaml
    "$NNTRAIN" configs/mnist_conv.yaml device=cpu train.steps=1 --out run --overwrite >&2
    sed -z 's/\n / /g; s/, text [0-9a-f]*//' run/config.yaml | sort
}

test_the_readme_shows_mnist_conv() {
    mkdir configs data
    ln -s "$ROOT/data/mnist-sample" data
    split_blocks "$ROOT/README.md" blocks
    local shown=(blocks/*.yaml)
    resolve "${shown[0]}" >shown.yaml
    resolve "$ROOT/configs/mnist_conv.yaml" >shipped.yaml
    diff shown.yaml shipped.yaml
}

test_the_layer_shown_is_the_real_one() {
    split_blocks "$ROOT/docs/architecture.md" blocks
    local shown=(blocks/*.c)
    [[ ${#shown[@]} == 3 ]]
    diff "${shown[0]}" "$ROOT/src/model/layers/dropout.c"
    expect_text "$ROOT/src/model/layers/list.def" "$(cat "${shown[1]}")"
    expect_text "$ROOT/tests/model/layers.c" "$(cat "${shown[2]}")"
}

# prose PAGE prints all but its fenced blocks.
prose() {
    awk '/^ *```/ { fenced = !fenced; next } !fenced' "$1"
}

# links PAGE prints the targets of those that stay in the repository.
links() {
    prose "$1" | sed 's/](/\n&/g' | sed -nE 's/^\]\(([^):]+)\).*/\1/p' | sort -u
}

# anchors PAGE prints the names that GitHub gives its headings.
anchors() {
    prose "$1" | sed -nE '/^#+ /{s/^#+ //; s/[^[:alnum:]_ -]//g; s/ /-/g; s/.*/\L&/p}' | xargs
}

test_every_link_leads_somewhere() {
    local page link file broken=()
    for page in "${PAGES[@]}" "$ROOT"/{CHANGELOG,data/README}.md; do
        while read -r link; do
            file=${page%/*}/${link%%#*}
            [[ $link != \#* ]] || file=$page
            [[ -e $file && ($link != *#* || " $(anchors "$file") " == *" ${link#*#} "*) ]] ||
                broken+=("${page#"$ROOT/"}: $link")
        done < <(links "$page")
    done
    ((${#broken[@]} == 0)) || fail "$(printf 'broken link in %s\n' "${broken[@]}")"
}

test_the_readme_lists_every_page() {
    local page
    for page in "$ROOT"/docs/*.md; do
        expect_text "$ROOT/README.md" "](docs/${page##*/}) |"
    done
}
