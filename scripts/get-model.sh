#!/usr/bin/env bash
# get-model.sh OWNER/NAME [FOLDER] fetches a model from the Hugging Face hub into models/NAME, or
# into FOLDER. Run it again to go on after an interruption.
#
#   HF_ENDPOINT   a mirror of the hub, in place of https://huggingface.co
#   HF_TOKEN      an access token, for a private or gated model
#   HF_REVISION   a branch, tag or commit, in place of main
#
# It fetches the config, the preprocessing, the tokenizer and the weights as safetensors, and no
# code or pickle. A file appears only when it is whole, and config.json comes last.
set -euo pipefail

fail() {
    echo "get-model.sh: $*" >&2
    exit 1
}

word='[A-Za-z0-9_][A-Za-z0-9._-]*'
if (($# < 1 || $# > 2)) || [[ ! $1 =~ ^($word/)?$word$ ]]; then
    echo "usage: get-model.sh OWNER/NAME [FOLDER], such as timm/resnet18.a1_in1k" >&2
    exit 2
fi
command -v curl >/dev/null || fail "this needs curl, which is not installed"
model=$1
target=${2:-models/${model##*/}}
[[ $target != -* ]] || target=./$target
endpoint=${HF_ENDPOINT:-https://huggingface.co}
revision=${HF_REVISION:-main}
base=${endpoint%/}/$model/resolve/${revision//\//%2F}
staging=$target/.partial
token=${HF_TOKEN:-}
token=${token//[$' \t\r\n']/}

# request FILE OPTION... prints the last HTTP status, and fails if the transfer did. The token goes
# through a pipe, where `ps` cannot see it, and curl drops it when it is sent on to another host.
request() {
    local progress=(--silent)
    [[ ! -t 2 || $1 != *.safetensors ]] || progress=(--progress-bar)
    { [[ -z $token ]] || echo "Authorization: Bearer $token"; } |
        curl --header @- --location --proto-redir '=http,https' --globoff "${progress[@]}" \
            --show-error --connect-timeout 20 --speed-limit 1000 --speed-time 60 \
            --write-out '%{http_code}' "${@:2}" --url "$base/$1"
}

# header NAME prints that header's first value in the last answer, or in those that led to it.
header() {
    tr -d '\r"' <"$staging/headers" | sed -n "s/^$1: *\(W\/\)\?//Ip" | sed -n 1p
}

# exists FILE, and sets `version` to what identifies its content: of a large file, its SHA-256.
exists() {
    local status
    status=$(request "$1" --head --silent --output "$staging/headers") ||
        fail "cannot reach the hub for $model; HF_ENDPOINT names a mirror"
    # Some mirrors answer only GET.
    [[ $status != 405 && $status != 501 ]] ||
        status=$(request "$1" --silent --no-show-error --range 0-0 --max-filesize 1 \
            --dump-header "$staging/headers" --output /dev/null) || true
    case $status in
    200 | 206 | 416) ;;
    404) return 1 ;;
    401 | 403)
        [[ $1 == config.json ]] || return 1
        fail "$model does not exist, or is private or gated (HTTP $status); HF_TOKEN gives access"
        ;;
    *) fail "the hub answered HTTP $status for $1; try again later" ;;
    esac
    checksum=$(header x-linked-etag)
    version=${checksum:-$(header etag)}
}

# A safetensors file states its own length, which catches a cut that the server did not announce.
# A web page or a Git LFS pointer is what a proxy or a careless mirror sends in its place.
is_whole() {
    local size length end
    [[ $1 == *.safetensors ]] || return 0
    size=$(stat -c %s -- "$2")
    ((size > 8)) || return 1
    if [[ $(od -An -tx1 -j4 -N5 -- "$2") != " 00 00 00 00 7b" ]]; then
        [[ ! $(head -c 24 -- "$2" | tr -d '\0') =~ ^('<'[!hH]|'version https://git-lfs') ]]
        return
    fi
    length=$(od -An -tu8 -N8 -- "$2" | tr -d ' ')
    end=$(head -c $((8 + length)) -- "$2" | tr -d ' \n\0' | grep -aoE '"data_offsets":\[[0-9]+,[0-9]{1,15}\]' |
        sed 's/.*,\([0-9]*\)\]/\1/' | sort -n | tail -n 1)
    ((size == 8 + length + 10#${end:-0}))
}

is_sound() {
    is_whole "$@" && [[ ! $checksum =~ ^[0-9a-f]{64}$ || $(sha256sum <"$2") == "$checksum "* ]]
}

# download FILE leaves the whole file at `part`. An earlier part is kept if it is of this version.
download() {
    local status code attempt
    part=$staging/${1//\//-}.part
    [[ -f $part.version && $(<"$part.version") == "$version" ]] || rm -f -- "$part"
    echo "$version" >"$part.version"
    echo "Downloading $model/$1" >&2
    for attempt in 1 2 3; do
        code=0
        status=$(request "$1" --fail --continue-at - --output "$part") || code=$?
        # 416 says that nothing is left to fetch, and curl's 33 that the server cannot resume.
        if [[ $code == 0 || $status == 416 ]] && is_sound "$1" "$part"; then
            return
        elif [[ $code == 0 || $code == 33 || $status == 416 ]]; then
            echo "$1 is not whole, or has the wrong SHA-256 (attempt $attempt)" >&2
            rm -f -- "$part"
        fi
    done
    fail "cannot get $1 of $model; run this again to go on"
}

# fetch FILE is false if the model has no such file.
fetch() {
    [[ ! -f $target/$1 ]] || return 0
    exists "$1" || return 1
    download "$1"
    mkdir -p -- "$(dirname "$target/$1")" && mv -f -- "$part" "$target/$1" && return
    fail "cannot write $target/$1"
}

# The index is the one download that names other files, so the names must be plain.
fetch_shards() {
    local shard shards
    mapfile -t shards < <(grep -aoE '"[^"]*\.safetensors"' "$target/$1" | tr -d '"' | sort -u)
    ((${#shards[@]})) || fail "$1 of $model names no shards"
    for shard in "${shards[@]}"; do
        [[ $shard =~ ^$word$ ]] || fail "$1 of $model names a shard that is not a plain file name"
    done
    for shard in "${shards[@]}"; do
        fetch "$shard" || fail "$model lacks its shard $shard"
    done
}

fetch_weights() {
    fetch model.safetensors && return
    if fetch model.safetensors.index.json; then
        fetch_shards model.safetensors.index.json
    elif exists pytorch_model.bin || exists pytorch_model.bin.index.json; then
        fail "$model has its weights only in pytorch_model.bin, a Python pickle, which is not read"
    else
        fail "$model has no model.safetensors"
    fi
}

# The folder remembers its model, so that two of one name are never mixed in it.
if [[ -f $target/.source && $(<"$target/.source") != "$model@$revision" ]]; then
    fail "$target holds $(<"$target/.source"); give another FOLDER"
elif [[ -f $target/.source && -f $target/config.json ]]; then
    echo "$target is complete" >&2
    exit 0
elif [[ ! -f $target/.source && ( -e $target/config.json || -e $target/model.safetensors ) ]]; then
    fail "$target holds a model that this script did not fetch; give another FOLDER"
fi

mkdir -p -- "$staging"
exec {lock}<"$staging"
flock --nonblock "$lock" || fail "$model is being fetched into $target already"
trap 'rm -f -- "$staging/headers"; rmdir -- "$staging" "$target" 2>/dev/null || true' EXIT
exists config.json || fail "the hub has no $model with a config.json"
echo "$model@$revision" >"$target/.source"
fetch_weights
for file in {preprocessor_config,generation_config,tokenizer,tokenizer_config}.json \
    {special_tokens_map,added_tokens,vocab}.json \
    {modules,sentence_bert_config,config_sentence_transformers,1_Pooling/config}.json \
    vocab.txt merges.txt README.md LICENSE; do
    fetch "$file" || true
done
fetch config.json || fail "the hub has no $model with a config.json"
rm -rf -- "$staging"
echo "$model is in $target" >&2
