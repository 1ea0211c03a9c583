# What `predict` gives for each row, and how text reaches the terminal.
# shellcheck source=tests/support/runs.sh
source "$ROOT/tests/support/runs.sh"

# train_on UNITS LOSS OVERRIDE... fits one dense layer to table.csv.
train_on() {
    echo "{device: cpu, data: {path: table.csv}, model: [{type: dense, units: $1}], loss: $2,
        optimizer: {type: adam, lr: 0.1}, train: {epochs: 50}}" >net.yaml
    expect_status 0 "$NNTRAIN" net.yaml --out run "${@:3}"
}

test_each_class_has_its_probability() {
    printf '%s\n' size,label 1,low 2,low 5,mid 6,mid 9,top 10,top >table.csv
    train_on classes cross_entropy
    expect_status 0 "$NNTRAIN" predict run table.csv --output dense1 -o logits.npy
    tail -c 72 logits.npy | od -An -tf4 -w12 -v | jq -Rc '[splits(" +") | select(. != "") | tonumber | exp]
        | add as $sum | map(. / $sum)' >softmax
    expect_status 0 "$NNTRAIN" predict run table.csv --json -o answers.csv
    expect_json stdout 'all(.probabilities | keys == ["low", "mid", "top"])
        and all(.probability == .probabilities[.label])'
    paste -d, <(jq -c '[.probabilities[]]' stdout) softmax | sed 's/.*/[&]/' >pairs
    expect_json pairs 'length == 6 and
        all(.[] | transpose[]; .[0] - .[1] | fabs < 1e-5)'
    diff <(tail -n +2 answers.csv | cut -d, -f4- | sed 's/.*/[&]/' | jq -c .) <(jq -c '[.probabilities[]]' stdout)
    expect_status 0 "$NNTRAIN" predict run table.csv -o brief.csv --brief
    cut -d, -f1,2 answers.csv | cmp - brief.csv
}

test_an_id_comes_along_for_every_row() {
    local row
    { echo TicketId,size,Late && for row in {1..60}; do echo "$row,$((row * 7 % 10)),$((row * 7 % 10 > 4))"; done; } >table.csv
    train_on classes cross_entropy data.fields.y.column=Late
    printf '%s\n' size,TicketId 9,61 ,62 0,63 >new.csv
    expect_status 0 "$NNTRAIN" predict run new.csv --json -o answers.csv
    expect_json stdout 'map(.id) == [61, 62, 63] and .[0].label == 1 and .[1].label != null and .[2].label == 0'
    [[ $(head -n 1 answers.csv | tr -d '"') == index,TicketId,label,probability,probability_0,probability_1 ]]
    printf '%s\n' size,TicketId 9,007 0,A-1 >new.csv
    expect_status 0 "$NNTRAIN" predict run new.csv --json -o submission.csv --brief
    expect_json stdout 'map(.id) == ["007", "A-1"]'
    [[ $(xargs <submission.csv) == 'TicketId,Late 007,1 A-1,0' ]] || fail "$(cat submission.csv)"
}

test_several_labels_each_have_a_probability() {
    printf '%s\n' a,b,red,round -1,-1,0,0 -1,1,0,1 1,-1,1,0 1,1,1,1 >table.csv
    train_on 2 bce 'data.fields.y.columns=[red, round]'
    expect_status 0 "$NNTRAIN" predict run table.csv --json -o brief.csv --brief
    expect_json stdout 'map([.probabilities.red, .probabilities.round | round]) == [[0, 0], [0, 1], [1, 0], [1, 1]]
        and all(.probabilities.red - 1 / (1 + (-.value[0] | exp)) | fabs < 1e-6)'
    diff <(tr -d '"' <brief.csv) <(echo index,red,round && jq -r '[.index, .probabilities[]] | join(",")' stdout)
}

test_the_probabilities_of_several_labels_are_those_of_a_last_sigmoid() {
    printf '%s\n' a,b,red,round -1,-1,0,0 -1,1,0,1 1,-1,1,0 1,1,1,1 >table.csv
    train_on '2, activation: sigmoid' bce 'data.fields.y.columns=[red, round]'
    cp -r run twin
    for runs in run 'run twin'; do
        # shellcheck disable=SC2086
        expect_status 0 "$NNTRAIN" predict $runs table.csv --json
        expect_json stdout 'all(.probabilities.red - .value[0] | fabs < 1e-6)
            and .[0].probabilities.red < 0.1 and .[3].probabilities.round > 0.9'
    done
}

test_a_table_of_images_gives_its_other_fields_too() {
    cp "$ROOT"/data/scores/leaf-0[12].png .
    printf '%s\n' file,age,label leaf-01.png,-1,no leaf-01.png,1,yes leaf-02.png,-1,no leaf-02.png,1,yes >table.csv
    train_on 1 bce 'data.fields={x: {shape: [2, 2, 3]}, extra: {columns: [age]}}' \
        'model=[flatten, {type: concat, from: [flatten1, extra]}, {type: dense, units: 1}]'
    expect_status 0 "$NNTRAIN" predict run table.csv --json
    expect_json stdout 'map(.label) == ["no", "yes", "no", "yes"]'
    expect_status 2 "$NNTRAIN" predict run leaf-01.png
    expect_text stderr "add --input extra=FILE"
}

# The leaves have flat colours, as masks do.
test_a_table_may_list_pairs_of_drawings() {
    cp "$ROOT"/data/scores/leaf-0[12].png .
    printf '%s\n' one,two,label leaf-01.png,leaf-01.png,same leaf-01.png,leaf-02.png,other >table.csv
    for shape in '[4, 4, 3]' '[4, 4, 1]'; do
        train_on 1 bce --overwrite "data.fields={x: {column: one, shape: $shape}, b: {column: two, shape: $shape}}" \
            'model=[{type: expr, value: abs(x - b)}, {type: conv, filters: 1, kernel: 4}, flatten]'
        expect_status 0 "$NNTRAIN" predict run table.csv --output expr1 --json
        expect_json stdout 'map(.value | flatten | max > 1e-6) == [false, true]'
    done
}

test_one_logit_gives_both_probabilities() {
    printf '%s\n' size,label 1,no 2,no 8,yes 9,yes >table.csv
    train_on 1 bce
    expect_status 0 "$NNTRAIN" predict run table.csv --json
    expect_json stdout 'all(.probabilities | .no + .yes - 1 | fabs < 1e-6)
        and map(.probabilities.yes > 0.5) == [false, false, true, true]'
}

test_scores_that_are_not_finite_give_no_label() {
    printf '%s\n' size,label 0.1,no 0.2,no 0.8,yes 0.9,yes >table.csv
    train_on classes cross_entropy
    printf '%s\n' size 0.1 3e38 0.9 >new.csv
    expect_status 0 "$NNTRAIN" predict run new.csv --json -o answers.csv
    expect_json stdout 'map(.label) == ["no", null, "yes"] and .[1].probability == null'
    expect_text stderr "not finite in 1 of the rows, first at index 1"
    [[ $(sed -n 3p answers.csv) == 1,,,, ]]
}

test_eval_gives_no_class_to_scores_that_are_not_numbers() {
    printf '%s\n' size,label 1,no 2,no 8,yes 9,yes >table.csv
    train_on classes cross_entropy 'model=[{type: expr, value: sqrt(x)}, {type: dense, units: 2}]'
    printf '%s\n' size,label 1,no -1,no 9,yes >new.csv
    expect_status 0 "$NNTRAIN" eval run data.test=new.csv --json
    expect_json stdout '.[0] | .confusion == [[1, 0], [0, 1]] and .classes[0].recall == 0.5'
}

test_an_interrupted_predict_leaves_the_old_file_and_no_other() {
    printf '%s\n' size,price 0,0 1,2 >table.csv
    train_on 1 mse
    { echo size && seq 40000; } >new.csv
    mkdir out
    echo old >out/answers.csv
    expect_status 143 faulty 'write */answers.csv.tmp-* 1 -15' "$NNTRAIN" predict run new.csv -o out/answers.csv
    expect_files out answers.csv
    expect_text out/answers.csv old
}

test_many_rows_come_in_order() {
    printf '%s\n' size,price 0,0 1,2 >table.csv
    train_on 1 mse
    { echo size && seq 0 39999; } >new.csv
    expect_status 0 "$NNTRAIN" predict run new.csv -o answers.csv
    expect_status 0 "$NNTRAIN" predict run new.csv -o answers.npy
    # The model is a line, so each answer is as far above the first as its index says.
    awk -F, 'NR == 2 { first = $2 } NR == 1002 { slope = ($2 - first) / 1000 }
        NR > 1002 && ($1 != NR - 2 || (($2 - first) / slope - $1) ^ 2 > 0.1) { exit 1 }
        END { if (NR != 40001) exit 1 }' answers.csv
    [[ $(wc -c <answers.npy) == $((128 + 4 * 40000)) ]]
    awk -v last="$(tail -n 1 answers.csv | cut -d, -f2)" '{ exit ($1 - last) ^ 2 > 0.01 }' \
        <(tail -c 4 answers.npy | od -An -tf4)
}

test_large_values_that_differ_little_stay_apart() {
    printf '%s\n' size,price 0,0 1,1 >table.csv
    train_on 1 mse data.fields.y.{mean=1073741824,std=1} loss='0 * mse + mean(output^2)' train.epochs=1
    expect_status 0 "$NNTRAIN" predict run table.csv --json
    expect_json stdout '.[0].value[0] != .[1].value[0] and all(.value[0] - 1073741824 | fabs < 4)'
}

test_names_cannot_drive_the_terminal() {
    local name=$'a\nforged\xe2\x80\xae\xc2\x9b2J\xe2\x81\xa6' command
    printf 'size,label\n1,"%s"\n2,"%s"\n8,b\n9,b\n' "$name" "$name" >table.csv
    train_on classes cross_entropy
    for command in 'predict run table.csv' 'eval run --split train' 'check net.yaml' 'info run' 'info table.csv'; do
        # shellcheck disable=SC2086 # several words
        "$NNTRAIN" $command >>seen 2>&1 && "$NNTRAIN" $command --json >>seen 2>&1
    done
    expect_status 2 "$NNTRAIN" predict run "$name"$'\x9b.csv'
    expect_text stderr 'a\x0aforged\u202e\u009b2J\u2066\x9b.csv'
    if LC_ALL=C grep -aE $'^forged|\xe2\x80\xae|\x9b|\xe2\x81\xa6' seen; then fail "a name was shown raw"; fi
    expect_status 0 "$NNTRAIN" predict run table.csv --json
    [[ $(jq -rs '.[0].label' stdout) == "$name" ]]
}

test_a_closed_stdout_is_a_failure() {
    printf '%s\n' size,price 0,0 1,2 >table.csv
    train_on 1 mse
    local command status
    for command in 'predict run table.csv' 'predict run table.csv --json' 'info run' --version reference; do
        status=0
        # shellcheck disable=SC2086 # several words
        "$NNTRAIN" $command >&- 2>stderr || status=$?
        [[ $status == 1 ]] || fail "exit $status: $command"
        expect_text stderr "cannot write to standard output"
    done
}

test_a_draft_escapes_a_name_that_turns_text_round() {
    { printf 'a\xe2\x80\xaeb,size,label\n' && seq 40 | awk '{ print $1 "," $1 % 7 "," $1 % 2 }'; } >table.csv
    expect_status 0 "$NNTRAIN" draft table.csv
    expect_text stdout 'a\u202eb'
    if LC_ALL=C grep -a $'\xe2\x80\xae' stdout stderr; then fail "a name was shown raw"; fi
}

test_predict_refuses_overrides_that_it_would_ignore() {
    printf '%s\n' size,price 0,0 1,2 >table.csv
    train_on 1 mse
    local setting
    for setting in data.test=table.csv freeze=dense1.bias; do
        expect_status 2 "$NNTRAIN" predict run table.csv "$setting"
        expect_text stderr 'would have no effect'
    done
}

test_predict_answers_for_empty_rows() {
    printf '%s\n' a,b,target 1,p,2 3,q,4 5,p,6 >rows.csv
    echo '{device: cpu, data: {path: rows.csv}, model: [{type: dense, units: 1}], loss: mse,
        outputs: {seen: "x[0]"}}' >net.yaml
    expect_status 0 "$NNTRAIN" net.yaml --out run
    printf '%s\n' 'My sheet,' , a,b , 1,p '' , 5,q , >new.csv
    expect_status 0 "$NNTRAIN" predict run new.csv --json
    expect_json stdout 'map(.value) | flatten == [3, 1, 3, 5]'
    expect_status 0 "$NNTRAIN" predict run new.csv data.missing=drop --json
    expect_json stdout 'map(.index) == [1, 3]'
    expect_status 2 "$NNTRAIN" predict run new.csv data.path=new.csv
    expect_text stderr "only the files on the command line are read"

    printf '%s\n' a,b,target 1,p,2 ,, 3,q,4 5,p,6 7,q,8 >gaps.csv
    expect_status 0 "$NNTRAIN" sweep net.yaml data.path=gaps.csv --folds 2 --out folds
    [[ $(cut -d, -f1 folds/out_of_fold.csv | xargs) == "index 0 2 3 4" ]]

    expect_status 0 "$NNTRAIN" net.yaml data.fields.x.column=a --out single
    printf '%s\n' a 1 '' 5 '' >new.csv
    expect_status 0 "$NNTRAIN" predict single new.csv --json
    expect_json stdout 'map(.value) | flatten == [1, 3, 5]'
    printf '%s\r\r\n' a 1 5 >new.csv
    expect_status 0 "$NNTRAIN" predict single new.csv --json
    expect_json stdout 'map(.value) | flatten == [1, 5]'

    expect_status 0 "$NNTRAIN" net.yaml 'data.fields.x={column: b, tokens: words}' outputs=null \
        'model=[{type: embedding, size: 2}, global_avg_pool, {type: dense, units: 1}]' --out words
    printf '%s\n' 'p q' '' 'p q' '' >new.txt
    expect_status 0 "$NNTRAIN" predict words new.txt --json
    expect_json stdout 'length == 3 and .[0].value == .[2].value'
}
