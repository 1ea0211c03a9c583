# make install    under $(DESTDIR)$(PREFIX); make uninstall removes the same files
# make deb        a Debian package, in build/
# make docs       rewrites the pages under docs/ that are generated from the option schemas
# make check-docs fails if they are stale

PREFIX ?= /usr/local
SHARE = $(DESTDIR)$(PREFIX)/share

# What `nntrain init` writes.
EXAMPLES := $(sort $(wildcard architectures/*.yaml configs/*.yaml data/README.md data/*-sample/* data/scores/* \
    data/auto-mpg.csv scripts/get-data.sh scripts/get-model.sh scripts/ising.py))
EXAMPLE_FILES = $(foreach path,$(EXAMPLES),EXAMPLE("$(path)"))

$(BUILD)/src/cli/examples.o: $(EXAMPLES) $(BUILD)/examples
$(BUILD)/src/cli/examples.o: private INCLUDES += -DEXAMPLE_FILES='$(EXAMPLE_FILES)'
$(BUILD)/examples: FORCE
	$(call remember,$(EXAMPLES))

.PHONY: install uninstall deb docs check-docs

$(BUILD)/nntrain.1: $(PROGRAM)
	$(abspath $<) reference --man > $@
$(BUILD)/nntrain.bash: $(PROGRAM)
	$(abspath $<) reference --bash > $@

# Installed, all the pages lie in one folder. The other files that they link to keep their paths in it.
PAGES = $(addprefix $(BUILD)/,README.md CHANGELOG.md $(wildcard docs/*.md))
LINKED_FILES = $(wildcard configs/*.yaml data/README.md scripts/examples/*)
$(PAGES): $(BUILD)/%: %
	@mkdir -p $(@D)
	@sed -e 's,](docs/,](,g' -e 's,](\.\./,](,g' $< > $@

install: $(PROGRAM) $(BUILD)/nntrain.1 $(BUILD)/nntrain.bash $(PAGES)
	install -D -m 755 $(PROGRAM) '$(DESTDIR)$(PREFIX)/bin/nntrain'
	install -D -m 644 $(BUILD)/nntrain.1 '$(SHARE)/man/man1/nntrain.1'
	install -D -m 644 $(BUILD)/nntrain.bash '$(SHARE)/bash-completion/completions/nntrain'
	install -D -m 644 -t '$(SHARE)/doc/nntrain' $(PAGES) $(filter-out %.md,$(wildcard docs/*.*))
	for file in $(LINKED_FILES); do install -D -m 644 $$file '$(SHARE)/doc/nntrain/'$$file || exit; done
	@echo $(call quoted,$(GPU_SUPPORT))

uninstall:
	rm -f '$(DESTDIR)$(PREFIX)/bin/nntrain' '$(SHARE)/man/man1/nntrain.1' \
	    '$(SHARE)/bash-completion/completions/nntrain'
	rm -rf '$(SHARE)/doc/nntrain'

deb: $(PROGRAM)
	rm -rf $(BUILD)/deb
	$(MAKE) --no-print-directory install DESTDIR=$(BUILD)/deb PREFIX=/usr
	scripts/make/make-deb.sh $(BUILD)/deb $(BUILD)

docs: $(PROGRAM)
	$(abspath $<) reference > docs/reference.md
	$(abspath $<) reference --json | jq . > docs/nntrain.schema.json

check-docs: $(PROGRAM)
	@$(abspath $<) reference | diff docs/reference.md - && \
	    $(abspath $<) reference --json | jq -e --slurpfile old docs/nntrain.schema.json \
	    '. == $$old[0]' > /dev/null || { echo "The generated docs are stale: run 'make docs'."; false; }
