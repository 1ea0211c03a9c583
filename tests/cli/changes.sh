# Settings that change after training: each has its effect, or is refused.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

test_a_finished_run_takes_no_new_setting() {
    tiny 0 --out run
    cp -r run before
    local change
    for change in optimizer.lr=0.5 monitor=loss 'data.augment=[flip]' weights=before; do
        tiny 2 --out run --resume --quiet "$change"
        expect_text stderr "${change%%=*}"
        expect_text stderr "the run has finished"
    done
    tiny 0 --out run --resume threads=2 'callbacks.log.every=1 steps'
    diff -r before run
}

test_a_resume_refuses_other_preprocessing() {
    local change scaled=(data.fields.x.mean=level optimizer.lr=rate)
    tiny_config
    echo 'vars: {base: 0.1, level: 2 * base, rate: 0.01}' >>tiny.yaml
    tiny 0 --out run train.epochs=1 "${scaled[@]}"
    for change in data.fields.x.{mean=0.3,std=2,scale=1,invert=true} vars.level=0.3 vars.base=0.2; do
        tiny 2 --out run --resume "${scaled[@]}" "$change"
        expect_text stderr "${change%%=*}"
        expect_text stderr "makes other data"
    done
    tiny 0 --out run --resume "${scaled[@]}" vars.rate=0.001
}

sweep() {
    [[ -f tiny.yaml ]] || tiny_config
    expect_status "$1" "$NNTRAIN" sweep tiny.yaml seed=1,2 "${@:2}"
}

test_a_trial_is_not_credited_with_settings_that_it_lacked() {
    sweep 0 --out grid train.epochs=2
    cp -r grid before
    local change
    for change in optimizer.weight_decay=9 callbacks.early_stop.patience=1 data.limit=99 train.steps=3; do
        sweep 2 --out grid --resume train.epochs=2 "$change"
        expect_text stderr "${change%.*}"
    done
    sed -i 's/lr: 1e-2/lr: 1e-3/' tiny.yaml
    sweep 2 --out grid --resume train.epochs=2
    expect_text stderr "optimizer.lr was 1e-2"
    diff -r before grid
}

test_a_sweep_grows_longer_only_if_that_gives_the_same_trials() {
    sweep 0 --out whole
    sweep 0 --out grid train.epochs=2
    sweep 0 --out grid --resume
    cmp whole/summary.csv grid/summary.csv
    sweep 0 --out curved optimizer.schedule=cosine train.epochs=2
    sweep 2 --out curved optimizer.schedule=cosine --resume
    expect_text stderr "train.epochs was 2 and is now 3"
}

test_an_override_of_a_trained_model_has_its_effect_or_is_refused() {
    local change images=digits/train-images-idx3-ubyte
    tiny 0 --out run train.epochs=1 data.fields.x.std=0.5
    for change in data.fields.x.{scale=1,mean=0.5,std=2,'shape=[14, 14, 1]'} data.fields.y.classes=12 \
        optimizer.lr=1 train.ema=0.9; do
        expect_status 2 "$NNTRAIN" predict run "$images" "$change"
        expect_text stderr "${change%%=*} was"
        expect_status 2 "$NNTRAIN" eval run "$change"
        expect_status 2 "$NNTRAIN" export run -o model.onnx "$change"
    done
    expect_status 2 "$NNTRAIN" predict run "$images" data.limit=5
    expect_status 0 "$NNTRAIN" predict run "$images"
    mv stdout plain
    expect_status 0 "$NNTRAIN" predict run "$images" data.fields.x.{std=0.5,'shape=[28, 28, 1]'} optimizer.lr=0.01
    cmp plain stdout
    expect_status 0 "$NNTRAIN" predict run "$images" data.fields.x.transpose=true
    if cmp -s plain stdout; then fail "transpose changed nothing"; fi
}

test_eval_never_calls_training_rows_val() {
    local row
    { echo a,label && for row in {1..40}; do echo "$((row * 7 % 41)),$((row % 2))"; done; } >rows.csv
    echo '{device: cpu, data: {path: rows.csv, holdout: 0.25}, model: [{type: dense, units: 2}],
        loss: cross_entropy}' >net.yaml
    expect_status 0 "$NNTRAIN" net.yaml --out run
    expect_status 0 "$NNTRAIN" net.yaml --out whole data.holdout=null
    cp rows.csv moved.csv
    expect_status 0 "$NNTRAIN" eval net.yaml weights=run
    expect_status 2 "$NNTRAIN" predict run rows.csv data.fields.x.column=label
    expect_status 2 "$NNTRAIN" eval run data.holdout=0.5
    expect_status 2 "$NNTRAIN" eval whole data.holdout=0.25

    sed -i 2d rows.csv
    expect_status 2 "$NNTRAIN" eval run
    expect_text stderr "the data has changed since training"
    expect_status 2 "$NNTRAIN" eval net.yaml weights=run
    expect_status 0 "$NNTRAIN" report run
    expect_text run/report.html "the data has changed since training"
    expect_status 0 "$NNTRAIN" eval run data.test=rows.csv
    expect_status 0 "$NNTRAIN" eval run data.path=moved.csv --json
    expect_json stdout ".[0].loss == $(jq -s '.[-1].metrics.val.loss' run/metrics.jsonl)"
}

# The arguments are the first row's number and the last's. One row in seven has a gap.
numbered_rows() {
    local row
    echo a,b,label
    for row in $(seq "$1" "$2"); do
        echo "$((row * 7 % 401)),$( ((row % 7)) && echo "$row"),$((row % 2))"
    done
}

test_weights_never_bring_training_rows_to_val() {
    numbered_rows 1 60 >rows.csv
    echo '{device: cpu, data: {path: rows.csv, holdout: 0.25}, model: [{type: dense, units: 2}],
        loss: cross_entropy}' >net.yaml
    expect_status 0 "$NNTRAIN" net.yaml --out run
    expect_status 0 "$NNTRAIN" net.yaml --out same weights=run optimizer.lr=0
    expect_json same/metrics.jsonl \
        ".[-1].metrics.val.loss == $(jq -s '.[-1].metrics.val.loss' run/metrics.jsonl)"
    expect_status 0 "$NNTRAIN" check net.yaml weights=run data.holdout=0.25 data.limit=20
    expect_status 2 "$NNTRAIN" net.yaml weights=run data.holdout=0.5

    sed 2d rows.csv >fewer.csv
    local changed=(net.yaml weights=run data.path=fewer.csv)
    expect_status 2 "$NNTRAIN" "${changed[@]}" --out refused
    expect_text stderr "picks samples for val that"
    [[ ! -e refused ]] || fail "the refused run left a directory"
    expect_status 2 "$NNTRAIN" check "${changed[@]}"
    expect_status 2 "$NNTRAIN" eval "${changed[@]}" 'weights.match=dense*'
    expect_text stderr "picks samples for val that"
    expect_status 2 "$NNTRAIN" sweep net.yaml weights=run --folds 3 --out folds
    expect_text stderr "data.folds picks samples for val that"

    numbered_rows 101 160 >rows.csv
    expect_status 0 "$NNTRAIN" "${changed[@]}" data.val=rows.csv data.holdout=null
    expect_status 0 "$NNTRAIN" net.yaml weights=run --out tuned
    expect_status 0 "$NNTRAIN" net.yaml weights=run --out tuned --resume train.epochs=20
    expect_status 2 "$NNTRAIN" net.yaml weights=tuned data.path=fewer.csv
    expect_text stderr "picks samples for val that"
    expect_status 0 "$NNTRAIN" export run -o plain.safetensors
    expect_status 0 "$NNTRAIN" net.yaml weights=plain.safetensors
}

# A run keeps hashes of one in four of these rows, which cannot vouch for a val split of four.
test_weights_do_not_pass_a_val_that_is_too_small_to_check() {
    { echo a,y && seq -f '%g,1' 131072; } >rows.csv
    echo '{device: cpu, data: {path: rows.csv, types: {a: number}}, model: [{type: dense, units: 1}],
        loss: mse, train: {steps: 1}}' >net.yaml
    expect_status 0 "$NNTRAIN" net.yaml --out run
    { echo a,y && seq -f '%g,1' 2 4 32; } >few.csv
    expect_status 0 "$NNTRAIN" check net.yaml weights=run data.path=few.csv data.holdout=0.5
    expect_text stderr "too few of its training samples"
    cp few.csv rows.csv
    expect_status 2 "$NNTRAIN" net.yaml weights=run data.holdout=0.5
    expect_text stderr "may have been trained on"
    { echo a,y && seq -f '%g,2' 200; } >rows.csv
    expect_status 0 "$NNTRAIN" check net.yaml weights=run data.holdout=0.5
    ! grep -q "too few" stderr || fail "$(cat stderr)"
}

test_no_trained_step_of_a_series_is_scored() {
    local step
    { echo step,level && for step in {1..100}; do echo "$step,$((step * step % 103))"; done; } >all.csv
    head -n 81 all.csv >rows.csv
    echo '{device: cpu, data: {path: rows.csv, series: {lookback: 4, horizon: 2, splits: [0.6, 0.2, 0.2]}},
        model: [flatten, {type: dense, units: 2}], loss: mse}' >net.yaml
    expect_status 0 "$NNTRAIN" net.yaml --out run
    expect_status 0 "$NNTRAIN" eval run
    expect_status 2 "$NNTRAIN" eval run 'data.series.splits=[0.3, 0.2, 0.5]'
    expect_status 0 "$NNTRAIN" check net.yaml weights=run data.path=all.csv
    expect_status 2 "$NNTRAIN" check net.yaml weights=run 'data.series.splits=[47, 17, 16]'
    expect_text stderr "data.series.splits picks samples for val that"
    head -n 51 all.csv >rows.csv
    expect_status 2 "$NNTRAIN" eval run
    expect_text stderr "data.series.splits now picks other samples for test"
    expect_status 2 "$NNTRAIN" eval run --split val
    expect_status 0 "$NNTRAIN" eval run data.test=all.csv
}

test_weights_never_bring_trained_text_to_val() {
    text_config
    seq 400 >verse.txt
    local short=(train.steps=1 callbacks.sample=null data.limit=null)
    tiny 0 --out run "${short[@]}"
    expect_status 2 "$NNTRAIN" check tiny.yaml "${short[@]}" weights=run data.holdout=0.2
    expect_text stderr "data.holdout picks samples for val that"
    seq 500 >verse.txt
    expect_status 0 "$NNTRAIN" check tiny.yaml "${short[@]}" weights=run
}

test_weights_bring_their_scaling_to_eval() {
    printf '%s\n' a,label 1,0 2,0 8,1 9,1 >first.csv
    printf '%s\n' a,label 7,1 8,1 9,1 30,1 0,0 >other.csv
    echo '{device: cpu, data: {path: first.csv, fields: {x: {standardize: true}}},
        model: [{type: dense, units: 2}], loss: cross_entropy, metrics: [accuracy],
        optimizer: {type: adam, lr: 0.1}, train: {epochs: 30}}' >net.yaml
    expect_status 0 "$NNTRAIN" net.yaml --out run
    # By the mean of other.csv, 7, 8 and 9 would be small.
    expect_status 0 "$NNTRAIN" eval net.yaml weights=run data.path=other.csv --split train --json
    expect_json stdout '.[0].accuracy == 1'
}

test_weights_keep_the_scaling_of_their_inputs() {
    printf '%s\n' age,label 10,0 20,0 30,1 40,1 >first.csv
    printf '%s\n' age,label 28,1 30,1 40,1 90,1 20,0 >older.csv
    echo '{device: cpu, data: {path: first.csv, fields: {x: {standardize: true}}}, metrics: [accuracy],
        model: [{type: dense, units: 2}], loss: cross_entropy, optimizer: {type: adam, lr: 0.1},
        train: {epochs: 50}}' >table.yaml
    expect_status 0 "$NNTRAIN" table.yaml --out first
    expect_status 0 "$NNTRAIN" table.yaml weights=first data.path=older.csv data.test=first.csv \
        optimizer.lr=1e-9 --json
    expect_json stdout '.[-1].metrics.test.accuracy == 1'
}

test_weights_keep_their_categories_and_words() {
    printf '%s\n' town,age,label Bern,1,1 Oslo,1,0 Rome,1,1 >first.csv
    printf '%s\n' town,age,label Oslo,1,0 Rome,1,1 Aarau,1,1 Wien,1,1 >other.csv
    printf '%s\n' town,age,label Oslo,1,0 Rome,1,1 >test.csv
    printf '%s\n' age,town,label 1,Bern,1 1,Oslo,0 1,Rome,1 >swapped.csv
    echo '{device: cpu, data: {path: first.csv}, model: [{type: dense, units: 2}],
        loss: cross_entropy, optimizer: {type: adam, lr: 0.1}, train: {epochs: 50}}' >table.yaml
    echo '{extends: table.yaml, data: {fields: {x: {column: town, tokens: words}}},
        model: [{type: embedding, size: 4}, global_avg_pool, {type: dense, units: 2}]}' >text.yaml
    local config
    for config in table text; do
        expect_status 0 "$NNTRAIN" $config.yaml --out $config
        expect_status 0 "$NNTRAIN" $config.yaml weights=$config data.path=other.csv \
            data.test=test.csv optimizer.lr=1e-9 --json
        expect_json stdout '.[-1].metrics.test.loss < 0.05'
    done
    printf '%s\n' day,n,label 2020-01-01,1,0 2020-07-09,2,1 2021-02-20,3,0 >year.csv
    printf '%s\n' day,n,label 2021-03-01,1,0 2021-03-02,2,1 >week.csv
    expect_status 0 "$NNTRAIN" table.yaml data.path=year.csv data.fields.x.bins=4 --out year
    expect_status 0 "$NNTRAIN" year/config.yaml data.path=week.csv weights=year
    expect_status 2 "$NNTRAIN" table.yaml weights=table data.path=swapped.csv
    expect_text stderr "in that run's order"
    expect_status 0 "$NNTRAIN" table.yaml weights=table data.path=swapped.csv \
        'data.fields.x.columns=[town, age]'
    expect_status 0 "$NNTRAIN" check text.yaml weights=text 'weights.match=!embedding1' \
        data.path=other.csv
    expect_text stderr "tokens of 5 kinds"
}

# Trains net.yaml, tunes it on new.csv at a rate of 0, and has both runs predict the given file.
expect_same_answers_after_tuning() {
    expect_status 0 "$NNTRAIN" net.yaml --out run --overwrite
    expect_status 0 "$NNTRAIN" net.yaml weights=run data.path=new.csv optimizer.lr=0 --out tuned --overwrite
    "$NNTRAIN" predict run "$1" >before
    "$NNTRAIN" predict tuned "$1" >after
    diff before after
}

test_weights_keep_the_rows_of_an_embedding() {
    echo '{device: cpu, data: {path: old.csv, header: true, fields: {x: {column: user}, y: {column: y}}},
        model: [{type: embedding, size: 1, count: 8}], loss: mse}' >net.yaml
    local case old new
    for case in '1 2 3 4;2 3 4 5' '0 1 2 3;2 3' 'a b 2x;b c 2x'; do
        IFS=';' read -r old new <<<"$case"
        { echo user,y && xargs printf '%s,1\n' <<<"$old"; } >old.csv
        { echo user,y && xargs printf '%s,1\n' <<<"$new"; } >new.csv
        head -n 2 new.csv >both.csv
        expect_same_answers_after_tuning both.csv
    done
}

# The first tensor reads `user`, and is left out.
test_weights_keep_the_ids_of_each_layer_that_is_loaded() {
    printf '%s\n' user,item,y a,p,1 b,q,2 a,r,3 >old.csv
    printf '%s\n' user,item,y c,q,1 c,r,2 d,r,3 >new.csv
    printf '%s\n' user,item c,q d,r >both.csv
    local reader weights
    for reader in '{type: embedding, from: item, size: 1}' '{type: expr, value: "one_hot(item, 3)"}'; do
        echo "{device: cpu, data: {path: old.csv, fields: {x: {column: user}, item: {column: item}, y: {column: y}}},
            model: [{type: embedding, size: 1, name: users}, $reader, {type: dense, units: 1, name: items}],
            outputs: {seen: items}, loss: 'mse(users + items, y)', optimizer: {lr: 0}}" >net.yaml
        expect_status 0 "$NNTRAIN" net.yaml --out run --overwrite
        expect_status 0 "$NNTRAIN" export run -o plain.safetensors
        "$NNTRAIN" predict run old.csv --json | jq -sc '.[1:] | map(.value)' >before
        for weights in run plain.safetensors; do
            expect_status 0 "$NNTRAIN" net.yaml "weights=$weights" 'weights.match=!users' data.path=new.csv \
                --out tuned --overwrite
            expect_text stderr "the 2 classes of x, numbered from 0, are c, d"
            "$NNTRAIN" predict tuned both.csv --json | jq -sc 'map(.value)' | diff before -
        done
    done
}

# The times are so large that one of them is taken off the others, and the files start at other ones.
test_weights_keep_the_scaling_of_inputs_and_targets() {
    printf '%s\n' t,y 1700000000,10 1700000100,30 >old.csv
    printf '%s\n' t,y 1700000500,200 1700000900,600 >new.csv
    echo '{device: cpu, data: {path: old.csv, types: {t: number},
        fields: {x: {standardize: true}, y: {standardize: true}}}, model: [{type: dense, units: 1}], loss: mse}' >net.yaml
    expect_same_answers_after_tuning new.csv
    expect_status 0 "$NNTRAIN" net.yaml weights=run 'weights.match=dense*' data.path=new.csv optimizer.lr=0 --out matched
    "$NNTRAIN" predict matched new.csv | diff before -
    # A new head of zeros gives the new targets' mean.
    expect_status 0 "$NNTRAIN" net.yaml 'model=[{type: dense, units: 1}, {type: dense, units: 1, init: zeros}]' --out deep
    expect_status 0 "$NNTRAIN" deep/config.yaml weights=deep weights.match=dense1 data.path=new.csv optimizer.lr=0 --out headed
    expect_status 0 "$NNTRAIN" predict headed new.csv --json
    expect_json stdout '[.[].value] | flatten == [400, 400]'
}

test_weights_that_are_not_trained_keep_their_classes() {
    printf '%s\n' a,pet 0,cat 1,dog >old.csv
    printf '%s\n' a,pet 1,dog >dogs.csv
    printf '%s\n' a,pet 1,dog 2,fox >new.csv
    echo '{device: cpu, data: {path: old.csv}, model: [{type: dense, units: classes}], loss: cross_entropy,
        metrics: [accuracy], optimizer: {lr: 0.2}, train: {epochs: 50}}' >net.yaml
    expect_status 0 "$NNTRAIN" net.yaml --out run
    expect_status 0 "$NNTRAIN" export run -o plain.safetensors
    local weights
    for weights in plain.safetensors '{file: run, match: dense1}'; do
        expect_status 2 "$NNTRAIN" predict net.yaml dogs.csv "weights=$weights" data.path=new.csv
        expect_text stderr "its classes of y were cat, dog"
        expect_status 0 "$NNTRAIN" predict net.yaml old.csv "weights=$weights" data.path=dogs.csv --json
        expect_json stdout 'map(.label) == ["cat", "dog"]'
        expect_status 0 "$NNTRAIN" eval net.yaml "weights=$weights" data.path=dogs.csv --split train --json
        expect_json stdout '.[0].accuracy == 1'
        expect_status 0 "$NNTRAIN" check net.yaml "weights=$weights" data.path=new.csv
    done
}

test_weights_keep_what_fills_a_gap() {
    printf '%s\n' t,a,y 1700000000,1,1 1700000100,,3 ,5,2 >old.csv
    printf '%s\n' t,a,y 1700000500,20,1 ,40,2 1700000900,,0 >new.csv
    echo '{device: cpu, data: {path: old.csv, types: {t: number}, fields: {x: {standardize: true}}},
        model: [{type: dense, units: 1}], loss: mse, outputs: {guess: output, seen: x}}' >net.yaml
    expect_same_answers_after_tuning new.csv
    expect_status 0 "$NNTRAIN" predict tuned new.csv --output seen --json
    expect_json stdout '.[1].value[0] == 0 and .[2].value[1] == 0'
}

test_weights_keep_columns_that_have_no_header_or_another_case() {
    echo '{device: cpu, data: {path: old.csv, types: {2: vector}, fields: {x: {standardize: true}}},
        model: [{type: dense, units: 1}], loss: mse}' >net.yaml
    local headers old new
    for headers in ';' 'kind,size,list,y;Kind,Size,List,y'; do
        IFS=';' read -r old new <<<"$headers"
        printf '%s\n' "$old" 'a,1,1 2 3 4,1' 'b,2,4 3 2 1,2' 'a,4,1 1 2 2,0' >old.csv
        printf '%s\n' "$new" 'b,7,9 8 7 6,1' 'c,9,5 5 9 9,2' 'b,5,9 7 8 8,0' >new.csv
        expect_same_answers_after_tuning new.csv
    done
}
