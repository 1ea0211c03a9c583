# Training on text, and generating it.
source "$ROOT/tests/support/runs.sh"

# generate STATUS ARGUMENT... continues a text with the run in `run`.
generate() {
    expect_status "$1" "$NNTRAIN" generate run "${@:2}"
}

# expect_refusal TEXT ARGUMENT... holds if tiny.yaml is refused in one line that says so.
expect_refusal() {
    tiny 2 --quiet "${@:2}"
    expect_text stderr "$1"
    [[ $(wc -l <stderr) == 1 ]] || fail "more than one message: $(cat stderr)"
}

# Prints the windows of each split, and the classes of x.
describe() {
    "$NNTRAIN" check tiny.yaml data.limit=null data.text.stride=1 "$@" --json 2>stderr |
        jq -c '[.samples, .layers[-1].shape[1]]'
}

learns_a_text_by_heart() {
    text_config
    tiny 0 --out run data.text.stride=1 train.epochs=25 callbacks.sample.temperature=0 --json
    expect_json stdout '.[-1].metrics.val | (.perplexity | log) - .loss | fabs < 1e-5'
    generate 0 --prompt 'café au' --tokens 22 --temperature 0
    [[ $(cat stdout) == "café au lait, s'il vous plaît" ]] || fail "it wrote $(cat stdout)"
    [[ $(cat run/sample-175.txt) == "1 café au lait, s'" ]] || fail "it sampled $(cat run/sample-175.txt)"
}

test_a_gpt_learns_a_text_by_heart() {
    learns_a_text_by_heart
}

test_a_gpt_learns_a_text_by_heart_gpu() {
    use_gpu
    learns_a_text_by_heart
}

test_generate_repeats_by_its_seed() {
    text_config
    tiny 0 --out run
    generate 0 --tokens 40 --top-k 9
    mv stdout first
    generate 0 --prompt '' --tokens 40 --top-k 9 --json
    expect_json stdout '.[0].tokens == 40 and (.[0].text | length) == 40'
    diff first <(jq -r .text stdout)
    expect_status 0 "$NNTRAIN" generate tiny.yaml weights=run --tokens 40 --top-k 9
    diff first stdout
    generate 0 --tokens 40 --top-k 9 seed=7
    if cmp -s first stdout; then fail "the seed changes nothing"; fi
}

test_generate_refuses_what_it_cannot_do() {
    text_config
    tiny 0 --out run train.epochs=1
    generate 2 --prompt 'thé ☕'
    expect_text stderr "the prompt has characters that the model does not know: 'h' (U+0068), '☕' (U+2615)"
    [[ ! -s stdout ]]
    generate 2 --prompt $'caf\xe9'
    expect_text stderr "the prompt is not UTF-8"
    generate 2 --temperature -1
    expect_text stderr "--temperature takes a number from 0"
    tiny_config
    tiny 0 --out run --overwrite train.epochs=1
    generate 2
    expect_text stderr "this model does not read text"
}

test_a_decoder_under_teacher_forcing_must_be_causal() {
    echo '{device: cpu, data: {generate: {y: floor(5 * rand(6))}}, loss: "cross_entropy(output, y[1:])", model: [
        {type: embedding, from: y, size: 4, count: 5}, {type: transformer, heads: 1, name: encoded},
        {type: expr, value: "y[:-1]"}, {type: embedding, size: 4, count: 5, padding: 0},
        {type: transformer, heads: 1, causal: true, context: encoded, name: decoded}, {type: dense, units: 5}]}' >net.yaml
    expect_status 0 "$NNTRAIN" check net.yaml
    expect_status 2 "$NNTRAIN" check net.yaml model.decoded.causal=false
    expect_text stderr "decoded.self_attn lets a step see later ones"
}

test_mistakes_get_one_message_each() {
    text_config
    expect_refusal "longer than verse.txt, which has 387" data.text.window=400
    expect_refusal "longer than the part of verse.txt that data.holdout takes" data.text.window=40
    expect_refusal "3 heads do not divide the width of 16" model.transformer1.heads=3
    expect_refusal "transformer1.self_attn lets a step see later ones" model.transformer1.causal=false
    expect_refusal "does not know: 'Z'" callbacks.sample.prompt=Z
    expect_refusal "'missing' does nothing for a text" data.missing=drop
    iconv -f utf8 -t latin1 verse.txt >latin.txt
    expect_refusal "latin.txt:1: the text is not UTF-8" data.path=latin.txt
    printf '%s\n' '{"text": "a"}' '{"prompt": "b"}' >records.jsonl
    expect_refusal 'records.jsonl:2: is not a record such as {"text"' data.path=records.jsonl
    : >empty.txt
    expect_refusal "empty.txt: the file is empty" data.path=empty.txt
    expect_refusal "is a PNG image, not text" "data.path=$ROOT/data/scores/leaf-01.png"
}

test_a_text_is_the_same_however_it_was_saved() {
    text_config
    tiny 0 --out plain train.epochs=1
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' verse.txt; } >windows.txt
    sed 's/é/e\xcc\x81/' verse.txt | gzip >decomposed.txt.gz
    iconv -f utf8 -t latin1 verse.txt >latin.txt
    mkdir -p folder/more
    head -n 5 verse.txt | head -c -1 >folder/a.txt
    tail -n +6 verse.txt >folder/more/b.md
    cp "$ROOT/data/scores/leaf-01.png" folder/cover.png
    echo litter >folder/.DS_Store
    jq -Rac '{id: 1, text: .}' verse.txt >records.jsonl
    local path encoding
    for path in windows.txt records.jsonl decomposed.txt.gz folder latin.txt; do
        [[ $path == latin.txt ]] && encoding=latin1 || encoding=UTF-8
        tiny 0 --out run --overwrite train.epochs=1 "data.path=$path" "data.encoding=$encoding"
        expect_same_run plain run
    done
}

test_records_may_hold_what_python_writes() {
    text_config
    jq -Rac '{text: .}' verse.txt | tee clean.jsonl >python.jsonl
    printf '%s\n' '{"text": "ab \ufffd \ud83d\ude00 \\u0000 \"NaN\""}' >>clean.jsonl
    printf '%s\n' '{"a": [NaN, -Infinity], "text": "a\u0000b \ud83d \ud83d\ude00 \\u0000 \"NaN\""}' >>python.jsonl
    tiny 0 --out clean train.epochs=1 data.path=clean.jsonl
    tiny 0 --out run train.epochs=1 data.path=python.jsonl
    expect_same_run clean run
    echo '{"text": "cut sho' >cut.jsonl
    expect_refusal 'cut.jsonl:1: is not a record such as {"text": "..."}: invalid JSON at byte' data.path=cut.jsonl
}

test_fine_tuning_keeps_the_characters_of_its_weights() {
    text_config
    tiny 0 --out first
    grep -o 'au lait' verse.txt >fewer.txt
    tiny 0 --out run weights=first data.path=fewer.txt data.holdout=0 optimizer.lr=1e-9
    generate 0 --prompt café --temperature 0 --tokens 20
    mv stdout tuned
    expect_status 0 "$NNTRAIN" generate first --prompt café --temperature 0 --tokens 20
    diff tuned stdout
    tr c k <verse.txt >other.txt
    expect_refusal "other.txt has a character that the model does not know: 'k'" weights=first data.path=other.txt
}

test_windows_and_splits() {
    text_config
    [[ $(describe) == '[{"train":340,"val":4},27]' ]] || fail "$(describe)"
    [[ $(describe data.text.tokens=bytes data.holdout=0) == '[{"train":403},256]' ]]
    mkdir set
    cp verse.txt set/wiki.train.txt
    echo "0123456789 and more" | tee set/wiki.valid.txt set/wiki.test.txt >set/README
    [[ $(describe data.path=set data.holdout=0) == '[{"train":379,"val":2,"test":2},32]' ]]
    expect_text stderr "leaves out README"
    expect_refusal "has a val split already" data.path=set
    mkdir shelf
    tee shelf/{"The Girl on the Train.txt","The Test.txt",train.py} <verse.txt >/dev/null
    [[ $(describe data.path=shelf data.holdout=0) == '[{"train":1153},27]' ]]
}

test_token_files() {
    text_config
    local id ids=(callbacks.sample=null data.holdout=0 train.epochs=20)
    for id in {0..199}; do printf '%b' "\\x0$((id % 5))\\x01"; done >train.bin
    tiny 0 --out run data.path=train.bin "${ids[@]}"
    generate 0 --prompt '258 259' --tokens 3 --temperature 0
    [[ $(cat stdout) == '258 259 260 256 257' ]] || fail "it wrote $(cat stdout)"

    # The same ids as two shards, the first with the header of llm.c.
    mkdir shards
    { printf '\x88\xd8\x34\x01\1\0\0\0\x32\0\0\0' && head -c 1012 /dev/zero && head -c 100 train.bin; } >shards/1.bin
    tail -c +101 train.bin >shards/2.bin
    tiny 0 --out sharded data.path=shards data.text.tokens=ids "${ids[@]}"
    expect_same_tensors run sharded

    expect_refusal "has the id 260, but the vocabulary is only 260" data.path=train.bin data.text.vocabulary=260
    expect_refusal "verse.txt: holds text, but the tokens of this data are ids" data.text.tokens=ids
    truncate -s -2 shards/1.bin
    expect_refusal "shards/1.bin: 50 ids of 16 bits do not make up" data.path=shards
}

test_a_large_tokenizer_has_ids_of_32_bits() {
    text_config
    echo '{"pre_tokenizer": {"type": "BertPreTokenizer"},
           "model": {"type": "WordPiece", "vocab": {"[UNK]": 0, "a": 1, "b": 65536}}}' >tokenizer.json
    printf 'a b %.0s' {1..100} >train.txt
    printf '\1\0\0\0\0\0\1\0%.0s' {1..100} >train.bin
    local both=(data.tokenizer=tokenizer.json data.holdout=0) from_text
    from_text=$(describe data.path=train.txt "${both[@]}")
    [[ $(describe data.path=train.bin "${both[@]}") == "$from_text" ]] || fail "the ids are not $from_text"
}

test_a_trained_model_scores_and_reports() {
    text_config
    tiny 0 --out run 'callbacks.sample.prompt=<b> café' data.text.tokens=bytes
    expect_files run best.safetensors config.yaml events.out.tfevents.nntrain last.safetensors \
        metrics.jsonl sample-14.txt sample-21.txt
    expect_status 0 "$NNTRAIN" report run
    expect_text run/report.html "&#60;b&#62; café"
    echo "un thé, s'il vous plaît" >new.txt
    expect_status 0 "$NNTRAIN" eval run data.test=new.txt --json
    expect_json stdout '.[0] | .split == "test" and .samples == 3'
    expect_status 0 "$NNTRAIN" eval run --split train --json
    expect_json stdout '.[0].samples == 34' # every third of the 100 windows
    expect_status 0 "$NNTRAIN" predict run new.txt --json
    expect_json stdout 'length == 4'
    expect_text stderr "ends after 2 steps of the last window"
}

test_a_score_on_the_training_text_ends_the_run_and_ranks_a_sweep() {
    text_config
    local watching=(data.holdout=null callbacks.evaluate.split=train)
    tiny 0 --out run "${watching[@]}" --json
    expect_json stdout 'map(select(.event == "eval") | .loss)[-1] == last.metrics.train.loss'
    expect_status 0 "$NNTRAIN" sweep tiny.yaml "${watching[@]}" optimizer.lr=1e-6,1e-2 --out sweep
    expect_json sweep/best.json '.[0].runs == ["optimizer.lr=1e-2"]'
}

test_the_configs_have_their_sizes_without_their_data() {
    mkdir configs
    cp "$ROOT"/configs/{tiny_gpt,shakespeare_gpt,gpt2,cifar_vit}.yaml configs
    local config
    for config in tiny_gpt:804096 shakespeare_gpt:10745088 gpt2:124475904 cifar_vit:2693194; do
        expect_status 0 "$NNTRAIN" check "configs/${config%:*}.yaml" --json
        expect_json stdout ".[0].parameters == ${config#*:}"
    done
}
