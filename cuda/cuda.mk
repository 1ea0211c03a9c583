# Adds the GPU back end to the build, if the headers of the CUDA toolkit and cuDNN are found. Nothing
# of NVIDIA's is linked: cuda/runtime/libraries.c opens the libraries at run time. CUDNN_HOME may name a cuDNN
# that lies apart from the toolkit, and NCCL_HOME an NCCL, which only training on several GPUs needs.

CUDA_ROOTS = $(CUDNN_HOME) $(NCCL_HOME) $(CUDA_HOME)
CUDA_INCLUDES := $(addprefix -isystem ,$(filter-out /usr/include,$(wildcard $(addsuffix /include,$(CUDA_ROOTS)))))
CUDA_FOLDERS := $(wildcard $(addsuffix /lib64/,$(CUDA_ROOTS)) $(addsuffix /lib/,$(CUDA_ROOTS)))

ifndef CUDA
CUDA := $(if $(shell $(CC) $(CUDA_INCLUDES) $(CPPFLAGS) -M cuda/runtime/libraries.h -Isrc 2>/dev/null),yes,no)
endif

ifeq ($(CUDA),yes)
SOURCES := $(filter-out src/backend/no_cuda.c,$(SOURCES)) $(call sources_in,cuda)
ifndef NCCL
NCCL := $(if $(shell $(CC) $(CUDA_INCLUDES) $(CPPFLAGS) -M -include nccl.h -x c /dev/null 2>/dev/null),yes,no)
endif
SOURCES := $(filter-out cuda/runtime/$(if $(filter yes,$(NCCL)),no_nccl,ranks).c,$(SOURCES))
comma = ,
INCLUDES += -Icuda $(CUDA_INCLUDES) -DCUDA_LIBRARY_FOLDERS=$(subst $(empty) ,,$(CUDA_FOLDERS:%=\"%\"$(comma)))

# What generated code may include. cuda/runtime/headers.c builds them into the binary.
DEVICE_HEADERS := $(sort $(shell find cuda/kernels -name '*.cuh' -o -name '*.h') src/base/portable.h \
	src/ir/scalar_ops.def $(shell grep -rl --include='*.h' '"base/portable.h"' src))
embed_header = HEADER("$(1)","$(patsubst src/%,%,$(1:cuda/%=%))")
$(BUILD)/cuda/runtime/headers.o: $(DEVICE_HEADERS) $(BUILD)/device-headers
$(BUILD)/cuda/runtime/headers.o: private INCLUDES += \
	-DDEVICE_HEADERS='$(foreach path,$(DEVICE_HEADERS),$(call embed_header,$(path)))'
$(BUILD)/device-headers: FORCE
	$(call remember,$(DEVICE_HEADERS))
else
TEST_SOURCES := $(filter-out tests/cuda/%,$(TEST_SOURCES))
endif
