# What an installed nntrain brings with it: the examples, the reference, the manual page and the
# completion script.

test_init_gives_a_folder_that_trains() {
    "$NNTRAIN" init work --json >init.json
    local file
    for file in $(jq -r '.files[]' init.json) configs/mnist_conv.yaml; do
        cmp "$ROOT/$file" "work/$file"
    done
    [[ -x work/scripts/ising.py && ! -x work/configs/mnist_conv.yaml ]]
    cd work || return
    expect_status 0 "$NNTRAIN" configs/mnist_conv.yaml train.steps=2 device=cpu
    [[ -s runs/mnist_conv/last.safetensors ]]
}

test_init_replaces_nothing() {
    expect_status 0 "$NNTRAIN" init work
    expect_status 0 "$NNTRAIN" init work
    echo "seed: 2" >>work/configs/mnist_mlp.yaml
    rm work/configs/mnist_conv.yaml
    expect_status 2 "$NNTRAIN" init work
    expect_text stderr "work/configs/mnist_mlp.yaml exists"
    expect_text work/configs/mnist_mlp.yaml "seed: 2"
    [[ ! -e work/configs/mnist_conv.yaml ]]
    expect_status 2 "$NNTRAIN" init stderr
}

# CC may be several words, as `ccache gcc` is.
test_the_package_names_its_version_and_the_libraries_that_are_opened_late() {
    command -v dpkg-shlibdeps >/dev/null || skip "dpkg-dev is not installed"
    dpkg-query --search libyaml-0.so.2 >/dev/null || skip "libyaml is not from a package"
    install -D "$NNTRAIN" tree/usr/bin/nntrain
    install -D /dev/null tree/usr/share/man/man1/nntrain.1
    CC='env cc' expect_status 0 "$ROOT/scripts/make/make-deb.sh" tree .
    [[ "nntrain $(dpkg-deb --field nntrain_*.deb Version)" == "$("$NNTRAIN" --version)" ]]
    dpkg-deb --field nntrain_*.deb Depends >depends
    expect_text depends libyaml
    expect_text depends libzip
    expect_text depends libtiff
}

test_the_reference_follows_every_schema() {
    "$NNTRAIN" reference >page
    expect_text page '## callbacks.early_stop'
    expect_text page '### cutout'
    "$NNTRAIN" reference --json >schema
    jq -e '.definitions.train.properties.batch_size.minimum == 1' schema
    jq -e '[.. | objects | ."$ref" // empty | ltrimstr("#/definitions/")] | unique == $names' \
        --argjson names "$(jq '.definitions | keys' schema)" schema
}

test_the_manual_page_has_the_commands_and_flags() {
    "$NNTRAIN" reference --man >page
    expect_text page '.SS sweep'
    expect_text page '.B \-\-resume[=CHECKPOINT]'
}

# expect_completion WANTED WORD...
expect_completion() {
    COMP_WORDS=(nntrain "${@:2}")
    COMP_CWORD=$(($# - 1))
    _nntrain nntrain "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || true
    [[ ${COMPREPLY[*]} == "$1" ]] || fail "'${*:2}' completes to '${COMPREPLY[*]}', not '$1'"
}

test_bash_completes_commands_flags_and_keys() {
    "$NNTRAIN" reference --bash >completion
    # shellcheck source=/dev/null
    source ./completion
    trap - ERR # compgen fails where nothing matches
    touch sweet.yaml
    expect_completion "sweep sweet.yaml" swe
    expect_completion "--resume" a.yaml --res
    expect_completion "--plan" check a.yaml --pl
    expect_completion "train.batch_size=" a.yaml train.ba
    expect_completion "" info train.ba
    expect_completion "" a.yaml name = train.ba
}
