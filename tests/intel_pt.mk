# The programs that Intel PT test traces are made from, and the one that single-steps them.
ifeq ($(NO_LIBIPT),)
PT_TESTS := $(O)/tests/intel_pt
PT_FLAGS := -O2 -g -D_GNU_SOURCE -I. -Wall -Wextra $(if $(WERROR),-Werror)

test-programs bench fuzz-report: $(addprefix $(PT_TESTS)/,step static dynamic)

$(PT_TESTS)/step: tests/intel_pt/step.c
	$(call step,CC)
	$(Q)$(CC) $(PT_FLAGS) -o $@ $< $(shell $(PKG_CONFIG) --cflags --libs capstone)

$(PT_TESTS)/libshapes.so: tests/intel_pt/shapes.c tests/intel_pt/shapes.h
	$(call step,CC)
	$(Q)$(CC) $(PT_FLAGS) -fPIC -shared -o $@ $<

$(PT_TESTS)/dynamic: tests/intel_pt/program.c $(PT_TESTS)/libshapes.so
	$(call step,CC)
	$(Q)$(CC) $(PT_FLAGS) -fPIE -pie -o $@ $< -L$(@D) -lshapes -Wl,-rpath,'$$ORIGIN'

$(PT_TESTS)/static: tests/intel_pt/program.c tests/intel_pt/shapes.c tests/intel_pt/shapes.h
	$(call step,CC)
	$(Q)$(CC) $(PT_FLAGS) -static -o $@ $(filter %.c,$^)
endif
