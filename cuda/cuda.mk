# Adds the GPU back end to the build, if the headers of the CUDA toolkit and cuDNN are found. Nothing
# of NVIDIA's is linked: cuda/runtime/libraries.c opens the libraries at run time. CUDA_HOME names the
# toolkit, CUDNN_HOME a cuDNN that lies apart from it, and NCCL_HOME an NCCL, which only training on
# several GPUs needs.

comma = ,

# The homes of the last build for the GPU hold until others are given, or they are gone.
HOMES = CUDA_HOME CUDNN_HOME NCCL_HOME
$(call recall,$(BUILD)/toolkit)
$(foreach home,$(HOMES),$(eval $(home) := $(or $($(home)),$(wildcard $(LAST_$(home))))))

# conda keeps a toolkit's headers only under targets/, and cuDNN's at the top.
TOOLKIT_TARGETS := $(if $(filter x86_64,$(shell uname -m)),x86_64,sbsa aarch64)
toolkit_roots = $(TOOLKIT_TARGETS:%=$(1)/targets/%-linux) $(1)
if_toolkit = $(if $(wildcard $(addsuffix /include/cuda.h,$(call toolkit_roots,$(1)))),$(1))
ifeq ($(CUDA_HOME),)
NVCC := $(shell command -v nvcc)
CUDA_HOME := $(firstword $(foreach home,$(patsubst %/bin/nvcc,%,$(NVCC) $(realpath $(NVCC))) \
	$(CONDA_PREFIX) /usr/local/cuda /opt/cuda,$(call if_toolkit,$(home))) /usr/local/cuda)
endif

CUDA_ROOTS := $(abspath $(CUDNN_HOME) $(NCCL_HOME) $(call toolkit_roots,$(CUDA_HOME)))
CUDA_INCLUDES := $(addprefix -isystem ,$(filter-out /usr/include,$(wildcard $(CUDA_ROOTS:%=%/include))))
CUDA_FOLDERS := $(wildcard $(foreach root,$(CUDA_ROOTS),$(root)/lib64/ $(root)/lib/))

# $(call header_problem,FILE) is empty if the header can be included, and else says why not.
header_problem = $(shell LC_ALL=C $(CC) $(CUDA_INCLUDES) $(CPPFLAGS) -Isrc -Icuda -M -include $(1) -x c /dev/null \
	2>&1 >/dev/null | sed -nE "s/.*fatal error: '?([^:']*)[:'].*/\1 was not found/p; \
	s/.*error: [^\"]*\"(.*)\".*/\1/p" | head -n 1)

ifeq ($(CUDA),)
CUDA_PROBLEM := $(call header_problem,runtime/libraries.h)
CUDA := $(if $(CUDA_PROBLEM),no,yes)
endif

ifeq ($(CUDA),yes)
ifeq ($(NCCL),)
NCCL := $(if $(call header_problem,nccl.h),no,yes)
endif
GPU_SUPPORT = nntrain is built for the GPU, with the toolkit in $(CUDA_HOME)$(if $(filter no,$(NCCL)),; \
	training on several GPUs would need nccl.h).
SOURCES := $(filter-out src/backend/no_cuda.c,$(SOURCES)) $(call sources_in,cuda)
SOURCES := $(filter-out cuda/runtime/$(if $(filter yes,$(NCCL)),no_nccl,ranks).c,$(SOURCES))

# Only these files see the toolkit's headers. conda's folder may also hold a png.h or a jpeglib.h,
# which would not match the libraries that are linked.
CUDA_FLAGS = -Icuda $(CUDA_INCLUDES) -DCUDA_LIBRARY_FOLDERS=$(subst $(empty) ,,$(CUDA_FOLDERS:%=\"%\"$(comma)))
CUDA_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(call sources_in,cuda tests/cuda))
$(CUDA_OBJECTS): private INCLUDES += $(CUDA_FLAGS)
$(CUDA_OBJECTS): $(BUILD)/toolkit
$(BUILD)/toolkit: private LAST_CUDA_HOME = $(abspath $(CUDA_HOME))
$(BUILD)/toolkit: private LAST_CUDNN_HOME = $(abspath $(CUDNN_HOME))
$(BUILD)/toolkit: private LAST_NCCL_HOME = $(abspath $(NCCL_HOME))
$(BUILD)/toolkit: FORCE
	$(call remember_variables,$(HOMES:%=LAST_%))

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
GPU_SUPPORT = nntrain is built for the CPU alone$(if $(CUDA_PROBLEM),: $(CUDA_PROBLEM). For the GPU \
	install the CUDA toolkit and cuDNN 9$(comma) or set CUDA_HOME (now $(CUDA_HOME)) and CUDNN_HOME).
TEST_SOURCES := $(filter-out tests/cuda/%,$(TEST_SOURCES))
endif
