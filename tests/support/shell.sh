#!/usr/bin/env bash
# shell.sh SCRIPT FUNCTION runs one test from tests/cli in an empty folder. A test may use
# $NNTRAIN (the binary), $ROOT (the repository) and the functions below.
set -Eeuo pipefail
trap 'echo "${BASH_SOURCE[0]}:$LINENO: failed: $BASH_COMMAND" >&2' ERR

export ROOT=$PWD
export NNTRAIN=${NNTRAIN:-$ROOT/nntrain}

fail() {
    echo "$*" >&2
    exit 1
}

skip() {
    echo "$*"
    exit 77
}

# expect_status N COMMAND... leaves the command's output in the files stdout and stderr.
expect_status() {
    local wanted=$1 found=0
    shift
    "$@" >stdout 2>stderr || found=$?
    [[ $found == "$wanted" ]] || fail "exit $found, not $wanted: $*"$'\n'"$(cat stderr)"
}

# expect_text FILE TEXT
expect_text() {
    grep -qF -- "$2" "$1" || fail "$1 lacks '$2':"$'\n'"$(cat "$1")"
}

# shellcheck source=/dev/null
source "$1"
cd "$TEST_FOLDER"
"$2"
