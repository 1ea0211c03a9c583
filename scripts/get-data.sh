#!/usr/bin/env bash
# get-data.sh NAME [SOURCE...] puts a data set in data/NAME, unpacked so that it loads quickly.
#
#   NAME    mnist, fashion-mnist, cifar10 or shakespeare
#   SOURCE  a URL or a folder that holds the set's files, in place of the usual mirrors.
#           NNTRAIN_MIRRORS, a list separated by spaces, does the same.
#
# Every file is checked against its SHA-256, and data/NAME appears only when it is complete.
set -euo pipefail

usage() {
    echo "usage: get-data.sh mnist|fashion-mnist|cifar10|shakespeare [URL or folder ...]" >&2
    exit 2
}

# The sums of the IDX files are of their content, since mirrors compress them differently.
declare -A sums
name=${1:-}
case $name in
mnist)
    sources=(https://ossci-datasets.s3.amazonaws.com/mnist
        https://storage.googleapis.com/cvdf-datasets/mnist)
    sums=(
        ["train-images-idx3-ubyte"]=ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db
        ["train-labels-idx1-ubyte"]=65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5
        ["t10k-images-idx3-ubyte"]=0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7
        ["t10k-labels-idx1-ubyte"]=ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2
    )
    ;;
fashion-mnist)
    # The folder is that of Debian's package dataset-fashion-mnist.
    sources=(/usr/share/datasets/fashion-mnist
        https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion)
    sums=(
        ["train-images-idx3-ubyte"]=c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888
        ["train-labels-idx1-ubyte"]=bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9
        ["t10k-images-idx3-ubyte"]=5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b
        ["t10k-labels-idx1-ubyte"]=0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34
    )
    ;;
cifar10)
    sources=(https://www.cs.toronto.edu/~kriz)
    sums=(["cifar-10-binary.tar.gz"]=c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd)
    ;;
shakespeare)
    sources=(https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare)
    sums=(["input.txt"]=86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed)
    ;;
*) usage ;;
esac
shift
[[ -z ${NNTRAIN_MIRRORS:-} ]] || read -ra sources <<<"$NNTRAIN_MIRRORS"
(($# == 0)) || sources=("$@")
target=$(cd "$(dirname "$0")/.." && pwd)/data/$name

# unpack FILE PATH prints what the sum of FILE is taken of. Text that is not gzipped passes through.
unpack() {
    if [[ $1 == *.tar.gz ]]; then cat -- "$2"; else gzip -dcf -- "$2"; fi
}

has_sum() {
    [[ $(sha256sum) == "${sums[$1]}"\ * ]]
}

# fetch SOURCE FILE puts the file in the staging folder, or says why it cannot.
fetch() {
    local source=${1%/} file=$2 packed=${2%.gz}.gz found='' path
    [[ $file != *.txt ]] || packed=$file
    if [[ $source == *://* ]]; then
        command -v curl >/dev/null || { echo "$source needs curl, which is not installed" >&2 && return 1; }
        echo "Downloading $source/$packed" >&2
        found=$staging/download
        curl --fail --location --silent --show-error --connect-timeout 4 --speed-limit 1000 \
            --speed-time 15 --output "$found" -- "$source/$packed" || return 1
    else
        for path in "$source/$name.txt"{.gz,} "$source/$file.gz" "$source/$packed" "$source/${file/-idx/.idx}" "$source/$file"; do
            [[ ! -f $path ]] || found=$path
        done
        [[ -n $found ]] || { echo "$source has no $packed" >&2 && return 1; }
    fi
    unpack "$file" "$found" >"$staging/new/$file" || return 1
    has_sum "$file" <"$staging/new/$file" ||
        { echo "$source/$packed has the wrong SHA-256, so it is not $name's" >&2 && return 1; }
}

is_present() {
    local file
    if [[ $name == cifar10 ]]; then
        [[ $(cat "$target"/{data_batch_{1..5},test_batch}.bin 2>/dev/null | wc -c) == $((60000 * 3073)) ]]
        return
    fi
    for file in "${!sums[@]}"; do
        [[ -f $target/$file ]] && has_sum "$file" <"$target/$file" || return 1
    done
}

if is_present; then
    echo "$target is complete" >&2
    exit 0
fi

mkdir -p "${target%/*}"
staging=$(mktemp -d "${target%/*}/.$name.XXXXXX")
trap 'rm -rf "$staging"' EXIT
mkdir "$staging/new"

# A source that has failed once is not tried again, so that without a network this ends quickly.
for file in "${!sums[@]}"; do
    until fetch "${sources[0]}" "$file"; do
        sources=("${sources[@]:1}")
        ((${#sources[@]} == 0)) || continue
        echo "get-data.sh: cannot get $name; if its files are in a folder, run: $0 $name FOLDER" >&2
        exit 1
    done
done

if [[ $name == cifar10 ]]; then
    tar -xzf "$staging/new/cifar-10-binary.tar.gz" -C "$staging/new" --strip-components=1 --no-same-owner
    rm "$staging/new/cifar-10-binary.tar.gz"
fi
if [[ -d $target ]]; then
    mv -f "$staging/new"/* "$target"
else
    mv "$staging/new" "$target"
fi
echo "$name is in $target" >&2
