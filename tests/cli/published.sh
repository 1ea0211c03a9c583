# Published models, by the small random ones that transformers wrote into tests/published.

MODELS=$ROOT/tests/published

# expect_same FILE FILE compares two arrays of predictions.
expect_same() {
    paste <(od -An -v -tf4 -w4 -j128 "$1") <(od -An -v -tf4 -w4 -j128 "$2") |
        awk '{ if (($1 - $2) ^ 2 > 1e-9) exit 1 } END { if (NR < 2) exit 1 }' || fail "$1 and $2 differ"
}

labelled_texts() {
    local row
    echo mood,words
    for row in {1..12}; do
        echo "glad,\"Hello world, the other $row\"" && echo "sad,and a tail of $row spaces"
    done
}

test_each_architecture_gives_what_transformers_does() {
    MODELS=$MODELS "$ROOT/scripts/ci/check-published.sh" tiny-{vit,timm-vit,bert,distilbert,gpt2,llama}
}

test_a_model_as_published_has_its_labels_and_writes_text() {
    expect_status 0 "$NNTRAIN" draft --from "$MODELS/tiny-distilbert" -o classes.yaml
    printf 'one, two\r\n\r\nthree' >lines.txt
    printf '%s\n' text '"one, two"' '""' three >table.csv
    expect_status 0 "$NNTRAIN" predict classes.yaml lines.txt device=cpu --json
    [[ $(jq -cs 'map(.probabilities | keys) | [length, .[0]]' stdout) == '[3,["007","no: never"]]' ]]
    mv stdout by-lines
    expect_status 0 "$NNTRAIN" predict classes.yaml table.csv data.header=true device=cpu --json
    diff <(head -n 1 by-lines) <(head -n 1 stdout)
    printf 'one, two\n\n' | "$NNTRAIN" predict classes.yaml /dev/stdin device=cpu --json >piped
    diff <(head -n 1 by-lines) piped
    printf '%s\n' words,mood '"one, two",007' 'three or four,007' >labelled.csv
    expect_status 0 "$NNTRAIN" eval classes.yaml data.test=labelled.csv data.header=true device=cpu --json
    jq -e '.samples == 2 and .classes[1].samples == 2' stdout
    expect_status 0 "$NNTRAIN" draft --from "$MODELS/tiny-llama" -o llama.yaml
    expect_status 0 "$NNTRAIN" check llama.yaml
    expect_text stdout "It has no loss"
    expect_status 0 "$NNTRAIN" generate llama.yaml device=cpu --prompt Hello --tokens 3
    [[ $(head -c 5 stdout) == Hello && $(wc -c <stdout) -gt 6 ]]
}

# The run needs nothing of the folder that it started from, and its export is such a folder again.
test_a_tuned_model_keeps_its_tokenizer_and_exports_its_head() {
    cp -r "$MODELS/tiny-bert" model
    labelled_texts >texts.csv
    expect_status 0 "$NNTRAIN" draft texts.csv --target mood --from model -o tune.yaml
    expect_status 0 "$NNTRAIN" tune.yaml device=cpu train.steps=2 --out run
    expect_status 2 "$NNTRAIN" export tune.yaml -o untrained
    expect_text stderr "leaves untrained"
    expect_status 0 "$NNTRAIN" eval tune.yaml device=cpu --quiet
    expect_text stderr "which weights.match leaves untrained"
    rm -r model
    expect_status 0 "$NNTRAIN" tune.yaml device=cpu train.steps=3 --out run --resume
    expect_status 0 "$NNTRAIN" predict run texts.csv -o tuned.npy
    cp texts.csv table.txt
    expect_status 0 "$NNTRAIN" predict run table.txt -o same.npy
    cmp tuned.npy same.npy
    expect_status 2 "$NNTRAIN" predict run texts.csv data.tokenizer="$MODELS/tiny-gpt2"
    expect_text stderr "would have no effect"
    expect_status 0 "$NNTRAIN" export run -o tuned.v1
    [[ $(jq -c '[.architectures[0], .id2label."1"]' tuned.v1/config.json) == '["BertForSequenceClassification","sad"]' ]]
    grep -aq '"bert.pooler.dense.weight"' tuned.v1/model.safetensors
    [[ ! -e tuned.v1/modules.json ]]
    expect_status 2 "$NNTRAIN" export run -o tuned.v1
    expect_text stderr "is not empty"
    expect_status 0 "$NNTRAIN" draft --from tuned.v1 -o again.yaml
    expect_status 0 "$NNTRAIN" predict again.yaml texts.csv data.fields.x.column=words device=cpu -o again.npy
    expect_same tuned.npy again.npy
}

test_photos_get_a_new_head() {
    expect_status 0 "$NNTRAIN" draft "$ROOT/data/scores/scores.csv" --from "$MODELS/tiny-vit" -o tune.yaml
    expect_status 0 "$NNTRAIN" tune.yaml device=cpu train.steps=2 --out run
    expect_status 2 "$NNTRAIN" draft "$ROOT/data/auto-mpg.csv" --from "$MODELS/tiny-vit"
    expect_text stderr "needs photos"
    expect_status 2 "$NNTRAIN" draft "$ROOT/data/scores/scores.csv" --from "$MODELS/tiny-bert"
    expect_text stderr "the model reads text"
}

# The mask is its picture, so the two agree wherever both are cut out alike.
test_a_mask_is_cropped_with_its_picture() {
    local pixels='\0\0\0\0\0\0\377\377\377\0\0\0\377\377\377\377\377\377\0\0\0\0\0\0'
    mkdir -p set/{images,masks}
    {
        printf 'BM\146\0\0\0\0\0\0\0\66\0\0\0\50\0\0\0\10\0\0\0\2\0\0\0\1\0\30\0'
        head -c 24 /dev/zero && printf '%b' "${pixels//\\377/\\0377}"{,}
    } | tee set/images/a.bmp >set/masks/a.bmp
    echo '{data: {path: set, fields: {x: {shape: [2, 2, 1], resize: 2}}}, device: cpu, loss: cross_entropy,
        model: [{type: dense, units: classes}], metrics: {lit: mean(x), gap: "mean(abs(x[..., 0] - y))"}}' >net.yaml
    expect_status 0 "$NNTRAIN" eval net.yaml --split train --json
    jq -e '.lit == 0.5 and .gap == 0' stdout
    expect_status 0 "$NNTRAIN" eval net.yaml --split train --json 'metrics.overlap=sum(x * (1 - y))' \
        'metrics.picked=sum(where(y == 1, x, 1 - x))'
    jq -e '.overlap == 0 and .picked == 4' stdout
    expect_status 2 "$NNTRAIN" check net.yaml 'metrics.gap=mean(y / 255)'
    expect_status 0 "$NNTRAIN" check net.yaml data.fields.x.resize=4
    expect_text stderr "only the middle 2 by 2 pixels"
}

test_lora_trains_only_its_factors_and_is_merged() {
    local lora=(device=cpu 'lora={match: "*.self_attn", rank: 2}' 'freeze=*' optimizer.lr=0.1 train.steps=3)
    seq -f 'Hello world, and then the other %g.' 80 >text.txt
    expect_status 0 "$NNTRAIN" draft text.txt --from "$MODELS/tiny-gpt2" data.text.window=8 -o tune.yaml
    expect_status 0 "$NNTRAIN" tune.yaml "${lora[@]}" --out run
    [[ $(grep -aoE '"optimizer\.[a-z_]+\.[^"]*"' run/last.safetensors | sed 's/.*lora_/lora_/' | sort -u | tr -d '"\n') == lora_alora_b ]]
    expect_status 0 "$NNTRAIN" export run -o merged
    "$NNTRAIN" eval run --json >adapted
    "$NNTRAIN" eval tune.yaml device=cpu weights.file=merged --json >after
    "$NNTRAIN" eval tune.yaml device=cpu --json >before
    jq -es '(.[0].loss - .[1].loss | fabs) < 1e-5 and .[1].loss < .[2].loss - 1e-3' adapted after before
    expect_status 2 "$NNTRAIN" eval tune.yaml weights=null weights=run
    expect_text stderr "lora_b, which would be left unloaded"
    expect_status 2 "$NNTRAIN" eval tune.yaml weights=null weights=run 'weights.match=!head'
    local again=("${lora[@]}" weights=null weights=run)
    expect_status 0 "$NNTRAIN" check tune.yaml "${again[@]}" lora.alpha=4
    expect_status 2 "$NNTRAIN" tune.yaml "${again[@]}" lora.alpha=8 --out again
    expect_text stderr "multiply their effect by 2; give lora.alpha=4"
    expect_status 2 "$NNTRAIN" eval run lora.alpha=8
    expect_status 2 "$NNTRAIN" check tune.yaml lora=encoded
    expect_text stderr "'encoded' selects no matrix"
}

test_what_would_change_the_result_is_refused_by_name() {
    local model file change message
    while IFS='|' read -r model file change message; do
        rm -rf model && cp -r "$MODELS/tiny-$model" model
        jq "$change" "$MODELS/tiny-$model/$file" >"model/$file"
        expect_status 2 "$NNTRAIN" draft --from model
        expect_text stderr "$message"
    done <<'END'
bert|config.json|.model_type = "t5"|the architecture "t5"
bert|config.json|.hidden_act = "quick_gelu"|hidden_act: "quick_gelu"
bert|config.json|.hidden_size = "8\nloss: 0"|hidden_size: "8
bert|config.json|.num_hidden_layers = 1|encoder.layer.1.attention.output.LayerNorm.bias
bert|config.json|.num_hidden_layers = 3|no tensor bert.encoder.layer.2
bert|config.json|.architectures = ["BertForQuestionAnswering"]|BertForQuestionAnswering
bert|modules.json|.[2].type = "models.Dense"|models.Dense
bert|1_Pooling/config.json|.pooling_mode_max_tokens = true|pooling_mode_max_tokens
llama|config.json|.rope_scaling = {rope_type: "llama3"}|rope_scaling
llama|config.json|.quantization_config = {bits: 4}|quantization_config
gpt2|config.json|.scale_attn_by_inverse_layer_idx = true|scale_attn_by_inverse_layer_idx
gpt2|tokenizer.json|.model.type = "Unigram"|'Unigram'
vit|preprocessor_config.json|.resample = 1|resample: 1
vit|preprocessor_config.json|.image_processor_type = "DeiTImageProcessor"|does not give do_center_crop
timm-vit|config.json|.model_args.qk_norm = true|model_args.qk_norm
END
}

# same_answers MODEL MODEL holds if two folders answer line.txt alike.
same_answers() {
    "$NNTRAIN" draft --from "$1" | "$NNTRAIN" predict - "${3:-line.txt}" device=cpu -o one.npy
    "$NNTRAIN" draft --from "$2" | "$NNTRAIN" predict - line.txt device=cpu -o other.npy
    cmp one.npy other.npy
}

test_lists_of_tokens_stand_in_for_the_tokenizer() {
    local list='.model.vocab | to_entries | sort_by(.value)[].key'
    local added='.added_tokens | map({(.content): .id}) | add'
    printf '%s\n' 'Hello [SEP] CAFÉ! NewWord the<end>' >line.txt
    cp -r "$MODELS"/tiny-{distilbert,gpt2} .
    rm tiny-*/tokenizer*.json
    jq -r "$list" "$MODELS/tiny-distilbert/tokenizer.json" | sed 's/$/ \r/' >tiny-distilbert/vocab.txt
    jq "$added" "$MODELS/tiny-distilbert/tokenizer.json" >tiny-distilbert/added_tokens.json
    same_answers tiny-distilbert "$MODELS/tiny-distilbert"
    expect_status 2 "$NNTRAIN" draft --from tiny-gpt2
    expect_text stderr "has no tokenizer.json, vocab.txt or vocab.json"
    jq .model.vocab "$MODELS/tiny-gpt2/tokenizer.json" >tiny-gpt2/vocab.json
    jq -r '"#version: 0.2", (.model.merges[] | join(" "))' "$MODELS/tiny-gpt2/tokenizer.json" >tiny-gpt2/merges.txt
    echo '{"eos_token": "<end>"}' >tiny-gpt2/special_tokens_map.json
    same_answers tiny-gpt2 "$MODELS/tiny-gpt2"
}

test_the_tokenizers_settings_are_applied() {
    cp -r "$MODELS/tiny-gpt2" model
    echo '{"add_prefix_space": true}' >model/tokenizer_config.json
    # The model has no vector for this token.
    jq '.added_tokens += [{id: 336, content: "[PAD]"}]' "$MODELS/tiny-gpt2/tokenizer.json" >model/tokenizer.json
    echo 'the other' >bare.txt
    echo ' the other' >line.txt
    same_answers model "$MODELS/tiny-gpt2" bare.txt
}

test_a_tokenizer_writes_utf8_whatever_bytes_are_drawn() {
    expect_status 0 "$NNTRAIN" draft --from "$MODELS/tiny-gpt2" -o net.yaml
    local command=("$NNTRAIN" generate net.yaml device=cpu --tokens 30 --temperature 100)
    "${command[@]}" >streamed
    "${command[@]}" --json | jq -r .text | cmp - streamed
    grep -q $'\xef\xbf\xbd' streamed
}

test_a_lone_logit_is_exported_as_a_label_of_its_own() {
    labelled_texts >texts.csv
    expect_status 0 "$NNTRAIN" draft texts.csv --target mood --from "$MODELS/tiny-bert" -o net.yaml
    expect_status 2 "$NNTRAIN" net.yaml device=cpu lora=encoded 'freeze=*' --out run
    expect_text stderr "starts afresh and is frozen"
    expect_status 0 "$NNTRAIN" net.yaml device=cpu vars.labels=1 loss=bce train.steps=1 --out run
    expect_status 0 "$NNTRAIN" export run -o model
    jq -e '.id2label == {"0": "sad"} and .problem_type == "multi_label_classification"' model/config.json
}

test_a_model_of_masked_words_does_not_generate() {
    labelled_texts >texts.csv
    echo '{device: cpu, data: {path: texts.csv, fields: {x: {column: words, tokens: words}, y: {column: mood}}},
        model: [{type: embedding, size: 4}, {type: attention, heads: 1}, {type: dense, units: 64}],
        loss: "cross_entropy(output, x)"}' >net.yaml
    expect_status 0 "$NNTRAIN" net.yaml --out run
    expect_status 2 "$NNTRAIN" generate run --prompt hello
    expect_text stderr "not causal"
}

test_generation_stops_at_any_end_token() {
    cp -r "$MODELS/tiny-gpt2" model
    jq -n '{eos_token_id: [range(336)]}' >model/generation_config.json
    "$NNTRAIN" draft --from model | "$NNTRAIN" generate - device=cpu --prompt Hello --json >stdout
    jq -e '.tokens == 0' stdout
}

# Each length has enough texts for a group of its own.
test_texts_of_many_lengths_are_answered_in_order() {
    local row
    for row in {1..6}; do
        printf 'the %.0s' $(seq $((row + 32))) && echo && echo "a $row"
        printf 'other %.0s' $(seq $((row + 16))) && echo
    done >lines.txt
    "$NNTRAIN" draft --from "$MODELS/tiny-bert" -o bert.yaml
    "$NNTRAIN" predict bert.yaml lines.txt device=cpu --output encoded --json >all
    for row in 1 14 18; do
        sed -n "${row}p" lines.txt >line.txt
        "$NNTRAIN" predict bert.yaml line.txt device=cpu --output encoded --json >alone
        sed -n "${row}p" all | jq -e --slurpfile alone alone '.value | flatten | length == 40 * 8 and
            ([., ($alone[0].value | flatten)] | transpose | all(.[0] - (.[1] // 0) | fabs < 1e-5))'
    done
}

test_labels_that_are_not_exclusive_keep_their_names() {
    cp -r "$MODELS/tiny-distilbert" model
    jq '.problem_type = "multi_label_classification"' "$MODELS/tiny-distilbert/config.json" >model/config.json
    echo Hello >line.txt
    "$NNTRAIN" draft --from model | "$NNTRAIN" predict - line.txt device=cpu --json >stdout
    jq -e '.probabilities["007"] - 1 / (1 + (-.value[1] | exp)) | fabs < 1e-6' stdout
}

test_an_export_has_the_units_and_the_preprocessing_of_its_run() {
    local model photo=$ROOT/data/scores/leaf-01.png
    for model in tiny-vit tiny-timm-vit; do
        "$NNTRAIN" draft "$ROOT/data/scores/scores.csv" --from "$MODELS/$model" -o tune.yaml
        expect_status 0 "$NNTRAIN" tune.yaml device=cpu train.steps=2 --out "run-$model" \
            data.fields.x.{resize=17,mean=0.2,scale=0.01}
        expect_status 0 "$NNTRAIN" predict "run-$model" "$photo" --json
        mv stdout tuned
        expect_status 0 "$NNTRAIN" export "run-$model" -o "$model"
        "$NNTRAIN" draft --from "$model" | "$NNTRAIN" predict - "$photo" device=cpu --json >exported
        jq -es 'map([.value] | flatten[0]) | .[0] / .[1] - 1 | fabs < 1e-5' tuned exported
    done
    jq -e '.num_classes == 1 and .model_args.num_classes == 1' tiny-timm-vit/config.json
    expect_status 0 "$NNTRAIN" tune.yaml device=cpu train.steps=1 --out deeper 'weights.match=["!head", "!extra"]' \
        'model.encoded={type: layer_norm, name: extra, eps: 1e-6}' weights.ignore=norm
    expect_status 2 "$NNTRAIN" export deeper -o deeper-model
    expect_text stderr "the published model has no extra.weight"
    expect_status 2 "$NNTRAIN" export run-tiny-vit vars.heads=1 -o one-head
    expect_text stderr "the layers differ from the published model's"
    expect_status 2 "$NNTRAIN" export run-tiny-vit 'model.features={type: global_avg_pool, name: features}' -o pooled
    expect_text stderr "the layers differ from the published model's"
    expect_status 0 "$NNTRAIN" export run-tiny-vit test_augment=flip -o flipped
}
