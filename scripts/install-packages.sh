#!/usr/bin/env bash
# install-packages.sh GROUP... installs what is missing of each group, and says what that is.
#
#   build  the compiler and libraries        test  what `make test` runs
#   lint   the checks of scripts/ci/lint.sh     fuzz  clang and libFuzzer
#   deb    what `make deb` needs
#
# It uses apt, as root or through sudo. The CUDA toolkit and cuDNN are never installed for you.
set -euo pipefail
cd "$(dirname "$0")/.."

packages_of() {
    case $1 in
    build) echo gcc libc6-dev make libyaml-dev libjansson-dev libutf8proc-dev zlib1g-dev \
        libzip-dev libpng-dev libjpeg-dev libgif-dev libtiff-dev libwebp-dev libstb-dev libexif-dev \
        libopenmpi-dev curl ca-certificates ;;
    test) echo jq openmpi-bin procps python3 ;;
    lint) echo git clang-format clang-tidy shellcheck python3 python3-venv ;;
    deb) echo dpkg-dev ;;
    fuzz) echo clang libclang-rt-dev ;;
    *) echo "install-packages.sh: unknown group '$1'; expected build, test, lint, fuzz or deb" >&2 && return 2 ;;
    esac
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "This needs root, and there is no sudo. As root, run: $*" >&2
        return 1
    fi
}

install_system_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This system has no apt. Going on, in the hope that it has the equivalents of: $*" >&2
        return
    fi
    local package missing=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing with apt: ${missing[*]}" >&2
    # One unreachable source need not stop packages that come from another.
    ((EUID != 0)) && ! command -v sudo >/dev/null || as_root apt-get update -qq >&2 || true
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# These go into the build folder, and leave the system's Python alone.
install_python_tools() {
    local tool missing=()
    for tool; do
        PATH=$PATH:build/venv/bin command -v "$tool" >/dev/null || missing+=("$tool")
    done
    ((${#missing[@]})) || return 0
    echo "Installing with pip, into build/venv: ${missing[*]}" >&2
    python3 -m venv build/venv
    build/venv/bin/pip install --quiet --disable-pip-version-check "${missing[@]}"
}

(($#)) || set -- build
wanted=()
for group; do
    names=$(packages_of "$group")
    read -ra packages <<<"$names"
    wanted+=("${packages[@]}")
done
install_system_packages "${wanted[@]}"
if [[ " $* " == *" lint "* ]]; then
    install_python_tools ruff mypy
fi
