# `nntrain draft`, and the configs that it writes.
source "$ROOT/tests/support/runs.sh"

# table HEADER ROW prints 300 rows. ROW is the arguments of awk's print, and may use the row's number
# i, three whole numbers a, b and c from 0 to 99, and a word.
table() {
    awk -v header="$1" 'BEGIN {
        OFS = ","; split("red green blue", words); state = 1
        if (header != "") print header
        for (i = 1; i <= 300; i++) {
            a = draw(); b = draw(); c = draw(); word = words[draw() % 3 + 1]
            print '"$2"'
        }
    }
    function draw() { state = state * 16807 % 2147483647; return int(state / 7) % 100 }'
}

draft() {
    expect_status 0 "$NNTRAIN" draft "$@"
}

# train CONFIG ARGUMENT... leaves the events in stdout.
train() {
    expect_status 0 "$NNTRAIN" "$@" device=cpu threads=1 --json
}

expect_no_leak() {
    if grep Leak "$1"; then fail "$1 points out a leak"; fi
}

test_a_table_goes_from_draft_to_predictions() {
    table id,age,colour,bought,size 'i, i % 9 ? a : "", word, (a > 50) == (word == "red") ? "yes" : "no", b' >train.csv
    head -n 41 train.csv | cut -d, -f1-3,5 >test.csv
    draft train.csv --target bought -o shop.yaml
    expect_text shop.yaml "path: train.csv"
    expect_text shop.yaml "number: age (33 empty), size"
    expect_text shop.yaml "category: colour (3)"
    expect_text shop.yaml "id, left out: id"
    expect_no_leak shop.yaml
    train shop.yaml vars.width=32 train.epochs=30
    expect_json stdout 'last.metrics.val.auc > 0.9'
    expect_status 0 "$NNTRAIN" predict runs/shop test.csv -o submission.csv
    [[ $(wc -l <submission.csv) == 41 && $(head -n 1 submission.csv) == '"index","id","label",'* ]]
}

test_numbers_are_classes_or_a_quantity() {
    table a,b,stars,price 'a, b, 1 + c % 5, a * b / 7' >t.csv
    draft t.csv --target stars
    expect_text stdout "one of 5 classes"
    expect_text stderr data.fields.y.standardize=true
    draft t.csv --target stars data.fields.y.standardize=true
    expect_text stdout "loss: mse"
    table a,ClassId 'a, (i > 150 ? 0 : i % 30)' >signs.csv
    draft signs.csv
    expect_text stdout "one of 30 classes"
    table a,reading 'a, 1700000 "" 100 + a' >large.csv
    draft large.csv
    expect_text stdout "loss: mse"
    draft t.csv --target price -o price.yaml
    train price.yaml vars.width=32 train.epochs=30
    expect_json stdout 'last.metrics.val.r2 > 0.8'
}

test_a_sum_that_gives_the_target_away_is_left_out() {
    table hour,casual,wind,registered,total 'a, a + b, c, 3 * a + i % 7, 4 * a + b + i % 7' >t.csv
    draft t.csv --target total -o t.yaml
    expect_text stderr "casual and registered give the target exactly"
    expect_text t.yaml 'columns: ["!casual", "!registered"]'
    train t.yaml train.epochs=1

    # Whoever names the columns keeps them.
    draft t.csv --target total 'data.fields.x.columns=[hour, casual, registered]'
    expect_text stdout "columns: [hour, casual, registered]"
    expect_text stderr "give the target exactly"
}

test_the_classes_under_other_names_are_left_out() {
    table '' 'a, word, (a + b > 99 ? "yes" : "no"), (a + b > 99)' >t.csv
    draft t.csv --target 3 -o t.yaml
    expect_text stderr "column 2 is the target in another form, so it is left out"
    train t.yaml train.epochs=1
}

test_what_may_be_an_easy_task_is_only_pointed_out() {
    local row
    for row in 'a, b, c, (a > 50)' 'a, b, c, 2 * a + 3 * b' 'a, b, c, a + b' 'i % 3 ? a : "", b, c, (i % 3 > 0)'; do
        table a,b,c,y "$row" >t.csv
        draft t.csv --target y
        expect_text stdout "# Leak: a "
        if grep 'columns: ' stdout; then fail "a column of $row is left out"; fi
    done
}

test_names_stay_text() {
    local name=$'a: "b" #c\nloss: [*, !d' folder='~ it'\''s: #1'
    mkdir "$folder" configs
    table "x*,\"${name//\"/\"\"}\",2020,null,\"{y}, z\"" 'a, b + c, c, a + b + 2 * c + i % 5, b + 2 * c' >"$folder/t.csv"
    draft "$folder/t.csv" --target '{y}, z' -o configs/t.yaml
    expect_text configs/t.yaml "path: \"../$folder/t.csv\""
    expect_text configs/t.yaml '["!a: \"b\" #c\x0aloss: [*, !d", "!2020"]'
    train configs/t.yaml train.epochs=1
    draft "$folder/t.csv" --target 2020
    expect_text stdout 'column: "2020"'
}

test_settings_of_the_data_go_into_the_draft() {
    table $'gr\xf6\xdfe,y' 'a, b / 3' >t.csv
    expect_status 2 "$NNTRAIN" draft t.csv
    expect_text stderr data.encoding
    draft t.csv data.encoding=windows-1252 data.holdout=0.3 -o t.yaml
    expect_text t.yaml "größe"
    train t.yaml train.epochs=1
    expect_json stdout 'map(select(.event == "eval")) | last.samples == 90'
    expect_status 2 "$NNTRAIN" draft t.csv train.epochs=1
    expect_text stderr "only keys under 'data'"

    table day,name,y 'i, word " " word, b / 3' >u.csv
    draft u.csv data.holdout_time=day -o u.yaml
    train u.yaml train.epochs=1
    expect_text stderr "val is the latest rows"
    expect_json stdout 'map(select(.event == "eval")) | last.samples == 45'
    draft u.csv data.fields.x.column=name data.fields.x.tokens=words -o u.yaml
    train u.yaml train.epochs=1
}

test_only_an_unedited_draft_is_replaced() {
    table a,b,y 'a, b, c' >t.csv
    draft t.csv -o t.yaml
    draft t.csv --target b -o t.yaml
    echo 'seed: 2' >>t.yaml
    local file
    for file in t.yaml t.csv; do
        cp "$file" before
        expect_status 2 "$NNTRAIN" draft t.csv -o "$file"
        expect_text stderr "is not an unedited draft"
        cmp before "$file"
    done
}

test_data_with_nothing_to_learn_is_refused() {
    table a,b,y 'a, b, 7' >t.csv
    expect_status 2 "$NNTRAIN" draft t.csv -o t.yaml
    expect_text stderr "one value throughout"
    expect_status 2 "$NNTRAIN" draft t.csv --target z
    mkdir pictures && cp "$ROOT"/data/scores/leaf-0[12].png pictures
    expect_status 2 "$NNTRAIN" draft pictures
    expect_text stderr "no labels or masks"
    [[ ! -e t.yaml ]]
}

test_labelled_pictures_get_a_convolutional_network() {
    mkdir -p leaves/{early,late}
    cp "$ROOT"/data/scores/leaf-0*.png leaves/early
    cp "$ROOT"/data/scores/leaf-1*.png leaves/late
    draft leaves -o leaves.yaml
    train leaves.yaml vars.width=2 train.epochs=1
    expect_json stdout 'last.metrics.val | has("accuracy")'

    # A table of paths, with a number for each.
    draft "$ROOT/data/scores/scores.csv" data.fields.y.standardize=true -o scores.yaml
    train scores.yaml vars.width=2 train.epochs=1
    expect_json stdout 'last.metrics.val | has("rmse")'
}

# The masks are the digits' own ink. A side of 28 can be halved only twice.
test_masks_get_a_u_net() {
    tiny_config
    local images=digits/train-images-idx3-ubyte
    { head -c 16 $images && tail -c +17 $images | LC_ALL=C tr '\001-\177\200-\377' '[\000*127][\001*]'; } \
        >digits/train-labels-idx1-ubyte
    draft digits data.limit=160 -o ink.yaml
    expect_text ink.yaml U-Net
    train ink.yaml vars.width=4 train.epochs=3 optimizer.lr=0.03
    expect_json stdout 'last.metrics.val.iou > 0.8'
}

# The label is in one word of a sentence that is different in every row.
reviews() {
    table "$1" '"\"Order " i " came on day " a ", and it was " (b > 50 ? "great" : "awful") " to use.\""'"${2:-}"', (b > 50 ? "good" : "bad")'
}

test_a_column_of_text_is_learned() {
    reviews review,verdict >t.csv
    draft t.csv -o t.yaml
    expect_text t.yaml 'x: {columns: ["review"], tokens: words}'
    train t.yaml vars.width=16 train.epochs=12 optimizer.lr=0.02
    expect_json stdout 'last.metrics.val.accuracy == 1'
    printf '"Order 5, say, was AWFUL to use\r\nand it was great to use, really\n' >new.txt
    expect_status 0 "$NNTRAIN" predict runs/t new.txt --json
    expect_json stdout 'map(.label) == ["bad", "good"]'
}

test_phrases_that_repeat_are_read_as_words_if_they_are_all() {
    table command,action '(a % 2 ? "open " : "shut ") word " " b % 8, a % 2 ? "on" : "off"' >t.csv
    draft t.csv -o t.yaml
    train t.yaml vars.width=16 train.epochs=12 optimizer.lr=0.02
    printf 'command\nshut it; please\nopen it\n' >new.csv
    expect_status 0 "$NNTRAIN" predict runs/t new.csv --json
    expect_json stdout 'map(.label) == ["off", "on"]'
    draft t.csv data.types.command=category
    expect_text stdout "category: command"
}

test_prose_goes_beside_the_other_columns_and_names_do_not() {
    reviews review,price,name,verdict ', c, "Ann " i' >t.csv
    draft t.csv -o t.yaml
    expect_text t.yaml 'text: {columns: ["review"], tokens: words}'
    expect_text t.yaml "text, left out: name"
    train t.yaml vars.width=16 train.epochs=12 optimizer.lr=0.02
    expect_status 0 "$NNTRAIN" predict runs/t t.csv -o answers.csv --brief
    cmp <(tail -n +2 answers.csv | cut -d, -f2 | tr -d '"') <(tail -n +2 t.csv | sed 's/.*,//')
}

test_running_text_gets_a_language_model() {
    mkdir books
    seq -f 'Verse %g: the quick brown fox, as ever, jumps.' 200 | tee books/one.txt >books/two.txt
    draft books
    expect_text stdout "causal: true"
    draft books/one.txt -o t.yaml
    train t.yaml vars.width=16 vars.depth=1 data.text.window=8 optimizer.lr=0.01
    expect_json stdout 'last.metrics.val.perplexity < 2'

    mkdir -p splits/{train/early,valid} classes/{glad,sad}
    cp books/one.txt splits/train/early/wiki.tokens
    cp books/one.txt splits/valid/main.c
    draft splits
    expect_text stdout "causal: true"
    head -n 1 books/one.txt | tee classes/{glad,sad}/{1..10}.txt >/dev/null
    expect_status 2 "$NNTRAIN" draft classes
    expect_text stderr "folders that may be classes"

    # A table is one whatever it is called.
    table a,b,y 'a, word, c' >table.txt
    draft table.txt
    expect_text stdout "category: b"
}

test_labels_that_are_signs_come_back_as_they_were() {
    table a,approved 'a, (a > 50 ? "+" : "-")' >t.csv
    draft t.csv -o t.yaml
    train t.yaml vars.width=16 train.epochs=10
    expect_status 0 "$NNTRAIN" predict runs/t t.csv -o answers.csv --brief
    expect_text answers.csv ',"+"'
}

test_sparse_labels_are_listed() {
    table a,mood 'a, 4 * (a > 50)' >t.csv
    draft t.csv
    expect_text stdout "classes: [0, 4]"
}

# npy TYPE SHAPE BYTES prints an array. BYTES may have escapes.
npy() {
    printf '\x93NUMPY\x01\0\x76\0%-117s\n%b' "{'descr': '$1', 'fortran_order': False, 'shape': ($2), }" "$3"
}

test_labels_in_an_array_keep_their_names() {
    mkdir set
    npy '|u1' 8,1 '\0\x9\0\x9\0\x9\0\x9' >set/x.npy
    npy '|S3' 8, catdogcatdogcatdogcatdog >set/y.npy
    draft set -o t.yaml
    train t.yaml vars.width=16 train.epochs=60
    expect_status 0 "$NNTRAIN" predict runs/t set/x.npy --json
    expect_json stdout 'map(.label)[:2] == ["cat", "dog"]'
}

test_masks_in_an_array_have_the_classes_of_those_in_files() {
    mkdir set
    npy '|u1' 4,2,2 abcdefghijklmnop >set/x.npy
    npy '|u1' 4,2,2 "$(printf '\\0\\xff%.0s' {1..8})" >set/y.npy
    draft set
    expect_text stdout "classes: [0, 255]"
    npy '|u1' 4,2,2 "$(printf '\\0\\x01\\x01\\xff%.0s' {1..4})" >set/y.npy
    draft set -o t.yaml
    expect_text t.yaml "one of 2 classes"
    train t.yaml train.epochs=1
    expect_text t.yaml "void: 255"
}

test_texts_are_read_only_if_they_tell() {
    table said,heard,c,kind '"w" a " " word " w" i, "w" a " w" b " w" c, c, word == "red"' >t.csv
    draft t.csv
    expect_text stdout 'text: {columns: ["said"]'
    table said,c,kind '"one of a b c d e f w" a " w" b, c, (c > 50)' >t.csv
    draft t.csv
    expect_text stdout "text, left out: said"
    table address,kind '"http://" word ".org/" i, word' >t.csv
    draft t.csv
    expect_text stdout "tokens: bytes"
}

test_a_column_of_tags_is_several_labels() {
    table a,tags 'a, word (b % 2 ? " big" : "") (c % 2 ? " old" : "")' >t.csv
    draft t.csv
    expect_text stdout "any of 5 labels"
    awk -F, 'NR == 1 { print "a,Genre"; next } { gsub(" ", "\047, \047", $2); print $1 ",\"[\047" $2 "\047]\"" }' t.csv >lists.csv
    draft lists.csv
    expect_text stdout "any of 5 labels"
}

test_several_targets() {
    table a,b,old,big 'a, b, (a > 50), (b > 30)' >t.csv
    draft t.csv --target old,big
    expect_text stdout "any of 2 labels"
    expect_text stdout "columns: [old, big]"
}
