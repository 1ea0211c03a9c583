#!/usr/bin/env bash
# Checks that each folder includes only src/base, itself, and what its arrows lead to, directly or
# not. docs/architecture.md draws the same arrows. Also checks that no modules include each other in
# a circle, where a module is a source file with its header.
set -euo pipefail
cd "$(dirname "$0")/../.."

declare -A arrows=(
    [base]=""
    [config]=""
    [formats]=""
    [ir]=""
    [world]=""
    [hub]="config formats"
    [data]="config formats hub"
    [model]="config ir"
    [program]="config data model ir"
    [compile]="ir"
    [backend]="compile ir world"
    [backend/cpu]="backend"
    [metrics]="program backend"
    [train]="metrics"
    [export]="program"
    [draft]="train"
    [report]="train"
    [reference]="train"
    [predict]="train"
    [sweep]="predict"
    [cli]="draft sweep report reference export backend/cpu cuda"
    [cuda]="backend"
    [cuda/kernels]=""
)

reachable() {
    local next
    echo "$1"
    for next in ${arrows[$1]}; do
        reachable "$next"
    done
}

# Sets `folder` to the innermost folder of the table that holds a path; to "" if none does.
find_folder() {
    folder=${1#src/}
    while [[ $folder == */* ]]; do
        folder=${folder%/*}
        [[ -v arrows[$folder] ]] && return
    done
    folder=
}

declare -A allowed
for folder in "${!arrows[@]}"; do
    allowed[$folder]=" base $(reachable "$folder" | tr '\n' ' ')"
done
# Host code shares constants with the kernels; they share the few headers that are portable.
allowed[cuda]+="cuda/kernels "

is_portable() {
    [[ $1 == *.def ]] || grep -qs '"base/portable.h"' "src/$1"
}

status=0
while IFS=: read -r file line text; do
    header=${text#*\"} && header=${header%%\"*}
    find_folder "$file" && from=$folder
    find_folder "$header" && to=$folder
    if [[ -z $from ]]; then
        echo "$file: its folder is not in the table of $0"
    elif [[ $header == *../* ]]; then
        echo "$file:$line: include $header by its path from src/"
    elif [[ -z $to || ${allowed[$from]} == *" $to "* ]]; then
        continue
    elif [[ $from == cuda/kernels ]] && is_portable "$header"; then
        continue
    else
        echo "$file:$line: $from may not include $header"
    fi
    status=1
done < <(grep -rnE '^\s*#\s*include\s*"' src cuda)

# Prints "module module" for each include. tsort takes a pair of the same name for no edge.
module_edges() {
    grep -rE '^\s*#\s*include\s*"' src cuda | sed -E 's/^(src|cuda)\/([^.:]*)[^"]*"([^."]*).*/\2 \3/'
}

if ! circle=$(module_edges | tsort 2>&1 >/dev/null); then
    echo "these modules include each other in a circle; move what they share into a module below them"
    echo "$circle"
    status=1
fi

if grep -rnE '^\s*#\s*if.*\bCUDA\b' src; then
    echo "src/ is the same with and without CUDA: the Makefile picks what to link"
    status=1
fi
exit $status
