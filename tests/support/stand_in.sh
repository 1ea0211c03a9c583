#!/usr/bin/env bash
# What the manual's examples get in place of the programs that are slow, install things or need a
# cluster. It acts as whichever it is called by the name of; tests/cli/docs.sh makes the links.
set -euo pipefail

# The real program, with any training cut to two small steps.
as_nntrain() {
    local short=(device=cpu threads=1 train.steps=2 train.batch_size=10 callbacks.evaluate.samples=8)
    [[ $1 == train || $1 == sweep || $1 == *.yaml ]] || short=()
    exec "$NNTRAIN" "$@" "${short[@]}"
}

# One process, without the launcher's options. tests/cli/distributed.sh runs the real mpirun.
as_launcher() {
    while [[ $1 != nntrain ]]; do
        shift
    done
    exec "$@"
}

# Only the stand-ins, and with no privileges.
as_sudo() {
    exec "$(dirname "$0")/$1" "${@:2}"
}

# A dry run, which fails on a target that does not exist.
as_make() {
    MAKEFLAGS='' PATH=${PATH#*:} exec make --dry-run -C "$ROOT" CUDA=no MPI=no "$@"
}

as_tensorboard() {
    [[ $1 == --logdir ]] && ls "$2"/*/events.out.tfevents.*
}

# The real one needs NumPy. What `make` would write is there already.
as_ising() {
    [[ $1 == make ]] || { [[ $1 == score ]] && "$NNTRAIN" info "$2"; }
}

# A small random model that reads the same kind of input.
as_get_model() {
    local -A small=([timm]=vit [sentence-transformers]=bert [HuggingFaceTB]=llama)
    mkdir -p models
    cp -r "$ROOT/tests/published/tiny-${small[${1%/*}]}" "models/${1#*/}"
}

case ${0##*/} in
nntrain) as_nntrain "$@" ;;
mpirun | srun) as_launcher "$@" ;;
sudo) as_sudo "$@" ;;
make) as_make "$@" >/dev/null ;;
tensorboard) as_tensorboard "$@" ;;
ising.py) as_ising "$@" ;;
get-model.sh) as_get_model "$@" ;;
install-packages.sh | get-data.sh) ;;
*) exit 127 ;;
esac
