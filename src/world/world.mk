# Adds data-parallel training to the build, if Open MPI's header is found; MPI=no leaves it out. The
# library is not linked: mpi.c opens it at run time.

ifneq ($(origin MPI_INCLUDES),file)
MPI_INCLUDES := $(addprefix -isystem ,$(filter-out /usr/include,$(shell mpicc --showme:incdirs 2>/dev/null)))
endif

ifndef MPI
MPI := $(if $(shell $(CC) $(MPI_INCLUDES) $(CPPFLAGS) -E -dM -include mpi.h - </dev/null 2>/dev/null | grep -w OPEN_MPI),yes,no)
endif

SOURCES := $(filter-out src/world/$(if $(filter yes,$(MPI)),no_mpi,mpi).c,$(SOURCES))
INCLUDES += $(MPI_INCLUDES)
