# The dynamic loader would add calls of its own.
$(O)/tests/workloads/named_calls: WORKLOAD_LIBS := -static
# Keeps the PLT's entries lazy and in one section, whatever the compiler's defaults.
$(O)/tests/workloads/user_calls: WORKLOAD_LIBS := -fcf-protection=none -Wl,-z,lazy

# One library in each of the layouts that the ELF reader knows.
SYMBOL_FIXTURES := $(addprefix $(O)/tests/symbols/,plain.so ibt.so i386.so)

test-programs fuzz-elf: $(SYMBOL_FIXTURES)

$(O)/tests/symbols/ibt.so: FIXTURE_FLAGS := -fcf-protection=full -Wl,-z,ibtplt
$(O)/tests/symbols/i386.so: FIXTURE_FLAGS := -m32
$(SYMBOL_FIXTURES): tests/symbols/library.c
	$(call step,CC)
	$(Q)$(CC) -O1 -shared -fPIC -nostdlib -Wl,--build-id=0x0123456789abcdef $(FIXTURE_FLAGS) -o $@ $<
