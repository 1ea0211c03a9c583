#!/usr/bin/env bash
# make-deb.sh TREE FOLDER packs an installed tree as a Debian package in FOLDER. `make deb` calls it.
# The package depends on the libraries of the system that built it. DEBFULLNAME and DEBEMAIL name
# its maintainer.
set -euo pipefail
umask 022

if ! command -v dpkg-shlibdeps >/dev/null; then
    echo "make deb needs dpkg-dev; 'scripts/install-packages.sh deb' installs it" >&2
    exit 1
fi

tree=$(realpath "$1")
program=$tree/usr/bin/nntrain
strip "$program"
gzip -9n "$tree/usr/share/man/man1/nntrain.1"
read -r _ version <<<"$("$program" --version)"

# dpkg-shlibdeps runs only in a source package, for which an empty control file will do.
source=$(mktemp -d)
trap 'rm -rf "$source"' EXIT
mkdir "$source/debian" "$tree/DEBIAN"
touch "$source/debian/control"
depends=$(cd "$source" && dpkg-shlibdeps -O --warnings=0 "$program")

# That misses these libraries, which are opened at run time. Their packages change their names from
# release to release.
read -ra compiler <<<"${CC:-cc}"
for library in libzip.so libtiff.so; do
    owner=$(dpkg-query --search "$(realpath "$("${compiler[@]}" -print-file-name=$library)")")
    depends+=", ${owner%%:*}"
done

cat >"$tree/DEBIAN/control" <<EOF
Package: nntrain
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-nntrain}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du -sk "$tree/usr" | cut -f1)
Depends: ${depends#*=}
Recommends: ca-certificates, curl
Suggests: openmpi-bin
Section: science
Priority: optional
Description: trains a neural network from a YAML config
 nntrain compiles a config's layer graph for the GPU or the CPU, and trains it.
 On a GPU it also needs NVIDIA's driver, CUDA libraries and cuDNN, which it
 opens at run time.
EOF
chmod -R u+rwX,go=rX "$tree"
dpkg-deb --root-owner-group --build "$tree" "$2"
