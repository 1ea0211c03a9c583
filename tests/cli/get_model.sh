# scripts/get-model.sh, against a hub of our own on the loopback interface.

start_hub() {
    local port
    command -v curl python3 >/dev/null || skip "needs curl and python3"
    mkdir -p hub/lab/net
    echo '{}' >hub/lab/net/config.json
    cp "$ROOT/tests/cli/torch_digits.safetensors" hub/lab/net/model.safetensors
    mkfifo port.pipe
    python3 "$ROOT/tests/support/hub_server.py" ./hub >port.pipe 2>server.log &
    server=$!
    trap 'kill "$server"' EXIT
    port=$(head -n 1 port.pipe)
    export HF_ENDPOINT=http://127.0.0.1:$port no_proxy=127.0.0.1
    unset HF_TOKEN HF_REVISION
}

get_model() {
    expect_status "$1" "$ROOT/scripts/get-model.sh" "${@:2}"
}

test_a_download_resumes_and_never_shows_half_a_file() {
    start_hub
    printf hf_secret >hub/token
    get_model 1 lab/net
    expect_text stderr "HF_TOKEN gives access"
    [[ ! -e models/net ]]
    export HF_TOKEN=hf_secret
    touch hub/cut
    get_model 1 lab/net
    [[ -z $(ls models/net) ]] || fail "a broken download left $(ls models/net)"
    ! grep -r hf_secret stdout stderr models || fail "the token was shown"
    rm hub/cut
    get_model 0 lab/net
    expect_text hub/log "model.safetensors bytes=30-"
    diff -r -x .source hub/lab/net models/net
    get_model 0 lab/net
    expect_text stderr "is complete"
    get_model 1 other/net
    expect_text stderr "holds lab/net"
}

test_shards_are_fetched_only_under_plain_names() {
    local index=hub/lab/net/model.safetensors.index.json
    start_hub
    mv hub/lab/net/{model,part-1}.safetensors
    echo '{"weight_map": {"a": "../part-1.safetensors"}}' >"$index"
    get_model 1 lab/net stray
    expect_text stderr "not a plain file name"
    echo '{"weight_map": {"a": "part-1.safetensors", "b": "part-1.safetensors"}}' >"$index"
    touch hub/only-get
    get_model 0 lab/net whole
    diff -r -x .source hub/lab/net whole
    truncate -s -1 hub/lab/net/part-1.safetensors
    get_model 1 lab/net short
    expect_text stderr "is not whole"
    echo 'version https://git-lfs.github.com/spec/v1' >hub/lab/net/part-1.safetensors
    get_model 1 lab/net pointer
    [[ ! -e pointer/part-1.safetensors ]]
    mv "$index" hub/lab/net/pytorch_model.bin
    get_model 1 lab/net pickled
    expect_text stderr "a Python pickle"
    get_model 2 ../net
}
