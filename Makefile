# make            builds ./nntrain, with GPU support if the CUDA toolkit and cuDNN are found
# make test       runs the tests; TESTS='word ...' picks those whose names hold a word
# make install    installs under PREFIX; scripts/make/install.mk also has make deb and make docs
# make fuzz       fuzzes the parsers; see tests/fuzz/fuzz.mk
# make CUDA=no    builds for the CPU alone
# make MPI=no     builds without data-parallel training
# make SANITIZE=1 builds under build/sanitize, with AddressSanitizer and UBSan

include scripts/make/settings.mk

CFLAGS ?= -O2 -g
ifdef SANITIZE
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif
PROGRAM = $(if $(filter build,$(BUILD)),nntrain,$(BUILD)/nntrain)

# GCC 10 and earlier see missing fields in designated initializers that hold a compound literal.
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	$(if $(WERROR),-Werror,-Wno-missing-field-initializers)
INCLUDES = -Isrc -D_GNU_SOURCE
ALL_CFLAGS = -std=c11 -pthread $(WARNINGS) $(INCLUDES) $(SANITIZERS) $(CPPFLAGS) $(CFLAGS)
LIBRARIES = -lyaml -ljansson -lutf8proc -lpng -ljpeg -lgif -lwebpdemux -lwebp -lexif -lz -ldl -lm

sources_in = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
SOURCES := $(filter-out src/cli/main.c,$(call sources_in,src))
TEST_SOURCES := $(filter-out tests/preload/%,$(call sources_in,tests))

include cuda/cuda.mk src/formats/formats.mk src/world/world.mk

OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o)
TEST_OBJECTS = $(TEST_SOURCES:%.c=$(BUILD)/%.o)
MOCK_DRIVER = $(BUILD)/mock-driver/libcuda.so.1
PRELOADS = $(BUILD)/faults.so $(MOCK_DRIVER)
LINK = $(CC) -pthread $(SANITIZERS) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) $(LDLIBS)

.PHONY: all test clean FORCE
.DELETE_ON_ERROR:
.DEFAULT_GOAL = all

all: $(PROGRAM)
	@echo $(call quoted,$(GPU_SUPPORT))

$(PROGRAM): $(BUILD)/src/cli/main.o $(BUILD)/libnntrain.a | $(BUILD)/settings
	$(LINK)

$(BUILD)/run-tests: $(TEST_OBJECTS) $(BUILD)/libnntrain.a | $(PRELOADS)
	$(LINK)

$(BUILD)/faults.so: tests/preload/faults.c
$(MOCK_DRIVER): tests/preload/driver.c cuda/runtime/functions.h
$(PRELOADS):
	@mkdir -p $(@D)
	$(CC) -std=c11 $(WARNINGS) -Icuda -D_GNU_SOURCE -U_FORTIFY_SOURCE -fPIC -shared -o $@ $< -ldl

$(BUILD)/libnntrain.a: $(OBJECTS) $(BUILD)/objects
	@rm -f $@
	@$(AR) rcs $@ $(OBJECTS)

$(BUILD)/tests/%.o: private INCLUDES += -Itests -Icuda
$(BUILD)/src/report/report.o: src/report/head.html src/report/style.css
# AddressSanitizer checks every access that the CPU's inner loops make. UBSan's checks of the same
# pointers would make them several times slower to compile, and twice as slow to run.
SIMD_LEVEL = $(if $(SANITIZE),-O2 -fno-sanitize=$(POINTER_CHECKS),-O3)
POINTER_CHECKS = pointer-overflow,null,alignment,object-size
# Those loops vectorise only with these. Unlike -ffast-math, they keep NaN and infinity.
$(BUILD)/src/backend/cpu/simd_%.o: private ALL_CFLAGS += \
	$(SIMD_LEVEL) -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast

$(BUILD)/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/settings: FORCE
	$(call remember_variables,$(SETTINGS))
$(BUILD)/flags: FORCE
	$(call remember,$(CC) $(ALL_CFLAGS))
$(BUILD)/objects: FORCE
	$(call remember,$(OBJECTS))

test: $(PROGRAM) $(BUILD)/run-tests
	NNTRAIN=$(abspath $(PROGRAM)) FAULTS=$(abspath $(BUILD)/faults.so) $(BUILD)/run-tests $(TESTS)

include scripts/make/install.mk tests/fuzz/fuzz.mk

clean:
	rm -rf build nntrain

-include $(OBJECTS:.o=.d) $(TEST_OBJECTS:.o=.d) $(BUILD)/src/cli/main.d
