# What make finds, says and remembers. It runs on a copy of the makefiles with two sources. Headers
# are looked for by the real compiler, confined to toolkits of empty files; compiling is pretended.

# toolkit FOLDER HEADER... where HEADER is a path within the folder.
toolkit() {
    local header
    for header in "${@:2}"; do
        mkdir -p "$(dirname "$1/$header")"
        printf '#undef CUDNN_MAJOR\n#define CUDNN_MAJOR %s\n#define CUDA_VERSION 13000\n' \
            "${CUDNN_MAJOR:-9}" >"$1/$header"
    done
}

set_up() {
    (cd "$ROOT" && cp --parents Makefile ./*/*.mk ./*/*/*.mk cuda/runtime/{libraries,functions}.h \
        src/base/{arena,error,portable}.h src/ir/scalar_ops.def "$TEST_FOLDER")
    mkdir -p bin docs src/cli src/backend cuda/kernels
    touch README.md CHANGELOG.md docs/page.md src/cli/main.c src/backend/no_cuda.c cuda/backend.c
    cat >bin/cc <<END
#!/bin/bash
[[ " \$* " == *" -o "* ]] || PATH='$PATH' exec cc -nostdinc -isystem $(cc -print-file-name=include) "\$@"
echo "\$*" >>compiled
while [[ \$1 != -o ]]; do shift; done
printf '#!/bin/sh\n# %s\n' "\$(cat build/objects 2>/dev/null)" >"\$2" && chmod +x "\$2"
END
    printf '#!/bin/sh\ntouch "$%s"\n' 2 >bin/ar
    chmod +x bin/cc bin/ar
    toolkit cuda-13 include/{cuda,cublasLt,nvrtc,nvJitLink}.h
    toolkit cudnn include/cudnn.h
}

# run_make [NAME=VALUE...] make ARGUMENT... has no other environment, as under sudo.
run_make() {
    : >compiled
    expect_status "${STATUS:-0}" env -i PATH="$PWD/bin:/usr/bin:/bin" "$@"
}

expect_gpu_build() {
    expect_text stdout "built for the GPU, with the toolkit in $1"
    expect_text "${2:-nntrain}" cuda/backend.o
}

test_make_names_the_header_that_it_lacks() {
    set_up
    run_make make CUDA_HOME="$PWD/cuda-13"
    expect_text stdout "built for the CPU alone: cudnn.h was not found"
    expect_text nntrain no_cuda.o
    CUDNN_MAJOR=8 toolkit old include/{cudnn,nvJitLink,nvrtc}.h
    run_make make CUDA_HOME="$PWD/cuda-13" CUDNN_HOME="$PWD/old"
    expect_text stdout "cuDNN must be 9"
    run_make make CUDA_HOME="$PWD/cuda-13" CUDNN_HOME="$PWD/cudnn"
    expect_gpu_build "$PWD/cuda-13"
    expect_text stdout "would need nccl.h"
}

test_install_installs_what_was_built() {
    set_up
    run_make CUDA_HOME="$PWD/cuda-13" CUDNN_HOME="$PWD/cudnn" CFLAGS="-DA='#'" make
    run_make make install PREFIX="$PWD/gpu"
    [[ ! -s compiled ]] || fail "built again: $(cat compiled)"
    expect_gpu_build "$PWD/cuda-13" gpu/bin/nntrain

    run_make make CUDA=no
    run_make make install PREFIX="$PWD/cpu"
    expect_text stdout "built for the CPU alone."
    expect_text cpu/bin/nntrain no_cuda.o
    run_make make
    expect_gpu_build "$PWD/cuda-13"
}

test_the_installed_pages_link_only_to_installed_files() {
    set_up
    (cd "$ROOT" && cp -r --parents ./*.md docs configs data/README.md scripts/examples "$TEST_FOLDER")
    run_make make install CUDA=no DESTDIR="$PWD/tree" PREFIX=/usr
    grep -roP --include='*.md' '\]\(\K[^):#]+(?=[)#])' tree/usr/share/doc/nntrain >links
    expect_text links nntrain/README.md:install.md
    local page link
    while IFS=: read -r page link; do
        [[ -e ${page%/*}/$link ]] || fail "$page links to $link, which is not installed"
    done <links
}

test_another_toolkit_replaces_the_remembered_one() {
    set_up
    run_make make CUDA_HOME=cuda-13 CUDNN_HOME=cudnn
    cp -r cuda-13 cuda-14
    run_make CUDA_HOME="$PWD/cuda-14" make
    expect_gpu_build "$PWD/cuda-14"
    expect_text compiled "$PWD/cuda-14/include"
}

test_make_finds_condas_toolkit_beside_what_others_export() {
    set_up
    toolkit conda include/cudnn.h targets/{x86_64,sbsa}-linux/include/{cuda,cublasLt,nvrtc,nvJitLink}.h
    mkdir conda/bin
    ln -s /bin/true conda/bin/nvcc
    run_make PATH="$PWD/bin:$PWD/conda/bin:/usr/bin:/bin" BUILD=x86_64-conda-linux-gnu \
        CUDA=/usr/local/cuda NCCL=/opt/nccl MPI=/opt/mpi make
    expect_gpu_build "$PWD/conda"
    [[ ! -e x86_64-conda-linux-gnu ]]
    [[ $(grep -c conda/include compiled) == 1 ]] || fail "only cuda/ may see conda's headers"
    run_make CUDA=no make
    expect_text nntrain no_cuda.o
    STATUS=2 run_make make CUDA=/usr/local/cuda
    expect_text stderr "CUDA must be yes or no"
}

test_condas_compiler_gives_way_to_the_systems() {
    env -i PATH=/usr/bin:/bin cc -M -include yaml.h -include jansson.h -x c /dev/null >/dev/null ||
        skip "the system's compiler lacks the libraries"
    set_up
    run_make CC=x86_64-conda-linux-gnu-cc CFLAGS='-isystem /conda/include' make --dry-run CUDA=no
    expect_text stdout '/usr/bin/cc -B/usr/bin -std=c11'
    ! grep /conda/include stdout
}
