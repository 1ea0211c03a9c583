# What a build takes from its surroundings, and what it remembers of them.

# Other tools export BUILD, CUDA, NCCL and MPI with meanings of their own, such as a host's triplet or
# a folder. Those are ignored.
on_command_line = $(filter command,$(origin $(1)))
yes_or_no = $(or $(filter yes no,$($(1))),$(if $(call on_command_line,$(1)),$(error $(1) must be yes or no; \
	CUDA_HOME, CUDNN_HOME and NCCL_HOME name folders)))

ifeq ($(call on_command_line,BUILD),)
BUILD = $(if $(SANITIZE),build/sanitize,build)
endif
CUDA := $(call yes_or_no,CUDA)
NCCL := $(call yes_or_no,NCCL)
MPI := $(call yes_or_no,MPI)

# conda's CUDA toolkit brings a compiler of its own, which sees none of the system's libraries. Where
# the system has ours, its compiler is used, without the flags that were meant for conda's.
ifeq ($(origin CC)$(findstring -conda,$(CC)),environment-conda)
ifneq ($(shell /usr/bin/cc -M -include yaml.h -include jansson.h -x c /dev/null 2>/dev/null),)
CC = /usr/bin/cc -B/usr/bin
AR = /usr/bin/ar
undefine CFLAGS
undefine CPPFLAGS
undefine LDFLAGS
endif
endif

# Unlike `include`, this does not have make bring the file up to date first.
recall = $(eval $(file < $(1)))

# sudo empties the environment, so `sudo make install` would find other tools and build again with
# them. Unless its command line has a setting, it takes those of the last build.
SETTINGS = CC AR CFLAGS CPPFLAGS LDFLAGS LDLIBS WERROR CUDA NCCL MPI CUDA_HOME CUDNN_HOME NCCL_HOME \
	MPI_INCLUDES CUDA_PROBLEM
ifeq ($(filter-out install deb,$(or $(MAKECMDGOALS),all))$(strip $(foreach name,$(SETTINGS),$(call on_command_line,$(name)))),)
$(call recall,$(BUILD)/settings)
endif

# $(call remember,TEXT) is a recipe that writes its target only when the text changes, which
# rebuilds what depends on it. $(call remember_variables,NAMES) writes them as a makefile.
quoted = '$(subst ','\'',$(1))'
remember_lines = @mkdir -p $(@D); printf '%s\n' $(1) | cmp -s - $@ || printf '%s\n' $(1) > $@
remember = $(call remember_lines,$(call quoted,$(1)))
hash := \#
assignment = $(call quoted,$(1) := $(subst $(hash),\$(hash),$(subst $$,$$$$,$($(1)))))
remember_variables = $(call remember_lines,$(foreach name,$(1),$(call assignment,$(name))))
