# libzip and libtiff bring nine more libraries with them, and loading those would make every start
# of the program take four times as long. They are opened on first need, by the file names that go
# with the headers found here.

soname = $(shell objdump -p $$($(CC) -print-file-name=lib$(1).so) 2>/dev/null | awk '/SONAME/ {print $$2}')
library_file = -DLIBRARY_FILE='"$(or $(call soname,$(1)),lib$(1).so)"'

$(BUILD)/src/formats/npz.o: private INCLUDES += $(call library_file,zip)
$(BUILD)/src/formats/codecs/tiff.o: private INCLUDES += $(call library_file,tiff)
