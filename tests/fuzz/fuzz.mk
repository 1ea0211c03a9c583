# make fuzz runs libFuzzer, with AddressSanitizer and UBSan, on each target of tests/fuzz/targets.c.
#
#   FUZZ='csv npy'   picks targets          FUZZ_SECONDS=60   the time for each
#   -j               runs several at once
#
# A failing input is left as build/fuzz/TARGET-crash-*. Mend the fault, and copy the input into
# tests/fuzz/corpus/TARGET, which `make test` replays. `scripts/install-packages.sh fuzz` gets clang.

FUZZ ?= $(notdir $(wildcard tests/fuzz/corpus/*))
FUZZ_SECONDS ?= 600
FUZZ_OBJECTS = $(filter-out %/replay.o,$(filter $(BUILD)/tests/fuzz/%,$(TEST_OBJECTS)))

.PHONY: fuzz fuzzer $(FUZZ:%=fuzz-%)

fuzz: $(FUZZ:%=fuzz-%)

$(FUZZ:%=fuzz-%): fuzz-%: fuzzer
	@mkdir -p build/fuzz/corpus/$*
	@FUZZ_TARGET=$* build/fuzz/fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=60 \
	    -rss_limit_mb=4096 -artifact_prefix=build/fuzz/$*- build/fuzz/corpus/$* \
	    tests/fuzz/corpus/$* 2>build/fuzz/$*.log || { tail -n 60 build/fuzz/$*.log; false; }
	@echo "$*: $$(tail -n 1 build/fuzz/$*.log)"

# Older clangs do not define __SANITIZE_ADDRESS__, by which arenas make their overruns visible.
fuzzer:
	@$(MAKE) --no-print-directory BUILD=build/fuzz SANITIZE=1 CUDA=no CC=clang \
	    CFLAGS='-O1 -g -fsanitize=fuzzer-no-link -D__SANITIZE_ADDRESS__=1 -Wno-pass-failed' \
	    build/fuzz/fuzzer

$(BUILD)/fuzzer: private LDFLAGS += -fsanitize=fuzzer
$(BUILD)/fuzzer: $(FUZZ_OBJECTS) $(BUILD)/libparsers.a
	$(LINK)

# No target runs a back end, whose kernels take minutes to instrument.
$(BUILD)/libparsers.a: $(filter-out $(BUILD)/src/backend/%,$(OBJECTS))
	@rm -f $@
	@$(AR) rcs $@ $^
