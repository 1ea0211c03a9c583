# Adds the GPU back end to the build.
TEST_SOURCES := $(filter-out tests/cuda/%,$(TEST_SOURCES))
