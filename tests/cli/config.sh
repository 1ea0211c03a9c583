# Configs as people bring them: from any editor, through a pipe, and too large.
# shellcheck source=tests/cli/limits.sh
source "$ROOT/tests/cli/limits.sh"

# Prints the checksum of the tensors after two steps.
train_briefly() {
    rm -rf run
    "$NNTRAIN" "$@" device=cpu train.steps=2 train.batch_size=8 --out run --quiet >/dev/null
    "$NNTRAIN" info run --json | jq -er .tensor_checksum
}

as_notepad() { printf '\xef\xbb\xbf' && sed 's/$/\r/'; }
as_powershell() { printf '\xff\xfe' && sed 's/$/\r/' | iconv -f UTF-8 -t UTF-16LE; }
as_old_mac() { tr '\n' '\r'; }
as_careless() { printf -- '---\n# caf\xc3\xa9\n' && sed 's/$/  /; s/^\( *\)/\1\1/' && printf '\n\n...'; }
as_pytorch_user() { sed 's/\badam\b/Adam/; s/\brelu\b/ReLU/; s/\bmax_pool\b/MaxPool/; s/1e-3/0.001/'; }

test_every_editor_gives_the_same_run() {
    mkdir configs data
    ln -s "$ROOT/data/mnist-sample" data/
    cp "$ROOT/configs/mnist_conv.yaml" configs/clean.yaml
    local wanted editor
    wanted=$(train_briefly configs/clean.yaml)
    cp run/config.yaml resolved.yaml
    for editor in notepad powershell old_mac careless pytorch_user; do
        "as_$editor" <configs/clean.yaml >configs/saved.yaml
        [[ $(train_briefly configs/saved.yaml) == "$wanted" ]] || fail "$editor gives another run"
    done
    [[ $(train_briefly resolved.yaml) == "$wanted" ]]
    [[ $(cd configs && train_briefly - <clean.yaml) == "$wanted" ]]
    [[ $(cd configs && train_briefly <(cat clean.yaml)) == "$wanted" ]]
}

test_pytorch_habits_get_the_word_that_works() {
    local override advice
    while IFS='|' read -r override advice; do
        expect_status 2 "$NNTRAIN" check "$ROOT/configs/mnist_conv.yaml" \
            "data.path=$ROOT/data/mnist-sample" "$override"
        expect_text stderr "$advice"
    done <<END
model=[Linear]|did you mean 'dense'?
model.dense1.out_features=10|did you mean 'units'?
model.conv1.in_channels=1|leave it out
model.conv1.init=kaiming_normal|did you mean 'he_normal'?
loss=nll_loss|did you mean 'cross_entropy'?
criterion=mse|did you mean 'loss'?
learning_rate=0.1|did you mean 'optimizer.lr'?
optimizer.learning_rate=0.1|did you mean 'lr'?
optimizer.schedule=ReduceLROnPlateau|callbacks.reduce_lr
optimizer.betas=0.9,0.99|a list goes in brackets
optimizer.lr=1e-3,3e-3|nntrain sweep
optimizer.lr=log(1e-3..1)|nntrain sweep --trials
optimizer.lr=0,001|with a decimal point
data.num_workers=4|leave it out
train.ema=true|with this decay
data.validation_split=0.2|did you mean 'holdout'?
train.gradient_accumulation_steps=2|did you mean 'accumulate'?
metrics=[acc]|did you mean 'accuracy'?
data.fields.x.shape=[1, 28, 28]|x needs [28, 28, 1]
data.fields.x.shape=[3, 32, 32]|x needs [32, 32, 3]
callbacks.early_stop.target=99|write 0.99
callbacks.checkpoint=false|callbacks.checkpoint.every=[]
END
}

# Prints what a config trains to, or for a net that would take too long, its plan. The sample stands
# in for data that is not shipped.
run_shipped() {
    local data=() files=$ROOT/data/mnist-sample/t10k
    case $1 in
    */fashion* | */cifar* | */ising*)
        data=("data={train: {x: $files-images-idx3-ubyte.gz, y: $files-labels-idx1-ubyte.gz}}"
            callbacks=null weights=null)
        ;;
    esac
    [[ $1 != *speedrun* ]] || data=()
    if [[ $1 == *resnet* || $1 == *speedrun* || $1 == *forecast* || $1 == *gpt* || $1 == *vit* ||
        $1 == *lstm* || $1 == *gru* ]]; then
        "$NNTRAIN" check "$1" "${data[@]}" --plan
    else
        train_briefly "$1" "${data[@]}" 2>/dev/null
    fi
}

test_every_shipped_config_survives_windows() {
    mkdir clean notepad powershell data
    ln -s "$ROOT"/data/{mnist-sample,scores,*.csv} data/
    local config editor wanted
    for config in "$ROOT"/configs/*.yaml; do
        cp "$config" clean/
        as_notepad <"$config" >"notepad/${config##*/}"
        as_powershell <"$config" >"powershell/${config##*/}"
    done
    for config in clean/*.yaml; do
        wanted=$(run_shipped "$config")
        for editor in notepad powershell; do
            [[ $(run_shipped "$editor/${config#clean/}") == "$wanted" ]] || fail "$editor changes $config"
        done
    done
}

test_the_manuals_example_takes_overrides() {
    mkdir configs
    awk '/^```yaml/ {on = 1; next} on && /^```/ {exit} on' "$ROOT/docs/config.md" >configs/a.yaml
    ln -s "$ROOT/data" data
    expect_status 0 "$NNTRAIN" check configs/a.yaml vars.width=4 model.conv2.kernel=5 model.-1.bias=no
}

# copies COUNT TEXT
copies() {
    awk -v count="$1" -v text="$2" 'BEGIN { for (i = 1; i <= count; i++) printf "%s", text }'
}

test_config_limits_are_refused_in_little_memory() {
    capped "16.0 MiB" check /dev/zero
    local i
    echo "a0: &a0 [x, x]" >a.yaml
    for i in {1..40}; do
        echo "a$i: &a$i [*a$((i - 1)), *a$((i - 1))]"
    done >>a.yaml
    capped "more nodes than the limit of 1,000,000" check a.yaml
    { printf 'a: "[' && copies 1000000 '1,' && echo ']"'; } >a.yaml
    capped "more operators than the limit" check a.yaml
    { copies 120 '{<<: ' && echo "{$(seq -s ': 1, ' 10000): 1}" && copies 120 '}'; } >a.yaml
    capped "merges more keys in all than the limit" check a.yaml
    { printf 'a: ' && copies 100000 '['; } >a.yaml
    capped "limit of 128" check a.yaml
    { printf 'vars:\n  v: [' && copies 6000 '1,' && printf ']\n  m: [' && copies 6000 'v,' && echo ']'; } >a.yaml
    capped "constants are past the limit" check a.yaml
    { printf 'data: {generate: {x: randn(2), y: x}}\nloss: mse\nmodel:\n' && copies 900000 '- relu\n'; } >a.yaml
    capped "100,000" check a.yaml
}

test_a_misplaced_key_is_shown_its_place() {
    local override advice
    while read -r override advice; do
        expect_status 2 "$NNTRAIN" check "$ROOT/configs/mnist_conv.yaml" "$override"
        expect_text stderr "$advice"
    done <<END
epochs=3 did you mean 'train.epochs'?
lr=0.1 did you mean 'optimizer.lr'?
train.lr=0.1 did you mean 'optimizer.lr'?
train.seed=2 did you mean the top level's 'seed'?
optimizer.warmup=5 did you mean 'optimizer.schedule.warmup'?
optimizer.momentum=0.9 for adam; expected lr
model.conv1.eps=1 for conv; expected
END
}

test_paths_are_shown_short_but_follow_links() {
    mkdir -p configs real/configs
    cp "$ROOT/configs/tabular.yaml" configs
    cp "$ROOT/configs/tabular.yaml" real/configs
    expect_status 2 "$NNTRAIN" check configs/tabular.yaml
    expect_text stderr "the data data/auto-mpg.csv does not exist"
    ln -s "$ROOT/data" real/data
    ln -s real/configs linked
    expect_status 0 "$NNTRAIN" check linked/tabular.yaml
}

test_an_uncalled_network_is_noted() {
    printf '%s\n' 'data: {generate: {x: randn(2)}}' 'model: [{type: dense, units: 2}]' \
        'networks: {spare: [{type: dense, units: 2}]}' 'loss: mse(output, x)' >net.yaml
    expect_status 0 "$NNTRAIN" check net.yaml
    expect_text stderr "note: net.yaml:3:12: nothing calls the network 'spare'"
    local cure
    for cure in networks.spare=null 'outputs={first: output, extra: spare(x)}' 'loss=mse(spare(output), x)'; do
        expect_status 0 "$NNTRAIN" check net.yaml "$cure"
        if grep "nothing calls" stderr; then fail "noted with $cure"; fi
    done
}
