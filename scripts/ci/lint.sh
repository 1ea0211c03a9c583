#!/usr/bin/env bash
# lint.sh [FILE...] checks those files, or every file in the repository: clang-format, clang-tidy,
# ShellCheck, ruff, mypy and the folders' arrows. `scripts/install-packages.sh lint` gets the tools.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
files=()
if (($#)); then
    mapfile -t files < <(realpath --relative-to="$root" -- "$@")
fi
cd "$root"
if ((!$#)); then
    mapfile -t files < <(git ls-files --cached --others --exclude-standard)
fi
PATH=$PATH:$root/build/venv/bin

# tidy_file COMMAND uses the flags of that command of make's. A pass is remembered in build/lint,
# under a hash of all that decided it, since the analyser takes seconds over a file.
tidy_file() {
    local file=${1##* } command=" -std=${1#* -std=}" flags stamp output
    eval "flags=(${command%% -MMD*})"
    stamp=build/lint/$({ clang-tidy --version && cat .clang-tidy scripts/ci/lint.sh &&
        cc -E -C -dD "${flags[@]}" "$file"; } 2>&1 | sha256sum | cut -c 1-64)
    [[ ! -e $stamp ]] || return 0
    if ! output=$(clang-tidy --quiet "$file" -- "${flags[@]}" \
        -Xclang -analyzer-config -Xclang max-nodes=40000 2>&1); then
        grep -v ' generated\.$' <<<"$output"
        return 1
    fi
    mkdir -p build/lint && touch "$stamp"
}
export -f tidy_file

tidy() {
    local objects=("${@/#/build/}") commands
    commands=$(make --dry-run --always-make "${objects[@]/%.c/.o}" | grep -F -- ' -c -o build/') ||
        return
    xargs -d '\n' -n 1 -P "$(nproc)" bash -c 'tidy_file "$@"' tidy <<<"$commands"
}

failed=()
# check PATTERN COMMAND... runs the command on the files whose paths match, if there are any.
check() {
    local pattern=$1 file chosen=()
    shift
    for file in "${files[@]}"; do
        [[ ! -f $file || ! $file =~ $pattern ]] || chosen+=("$file")
    done
    ((${#chosen[@]} == 0)) || "$@" "${chosen[@]}" || failed+=("$1")
}

check '\.(c|h|cu|cuh)$' clang-format --dry-run --Werror
check '\.(sh|bash)$|^\.ci/run$' shellcheck --shell=bash --external-sources
check '\.py$' ruff check --quiet
check '\.py$' ruff format --quiet --diff
check '^scripts/.*\.py$' mypy --no-error-summary
scripts/ci/check-includes.sh || failed+=(check-includes.sh)
# shellcheck disable=SC2016 # for make to expand
sources=$(make -s --eval 'lint-sources: ; @echo " $(SOURCES)"' lint-sources)
if [[ $sources != *' cuda/'* ]]; then
    echo "lint: this build has no CUDA toolkit, so clang-tidy leaves out cuda/ and tests/cuda/" >&2
    mapfile -t files < <(printf '%s\n' "${files[@]}" | grep -vE '^(tests/)?cuda/')
fi
# These need a header that the build may have done without.
for optional in cuda/runtime/ranks.c src/world/mpi.c; do
    [[ $sources == *" $optional"* ]] || mapfile -t files < <(printf '%s\n' "${files[@]}" | grep -vxF "$optional")
done
check '\.c$' tidy

if ((${#failed[@]})); then
    echo "lint: failed: ${failed[*]}" >&2
    exit 1
fi
