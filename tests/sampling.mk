# Stands in for the kernel and the hardware in the test of recording Intel PT.
test-programs: $(O)/tests/sampling/replay

$(O)/tests/sampling/replay: $(O)/tests/sampling/replay.o $(O)/libptool.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

$(O)/tests/workloads/faults: WORKLOAD_FLAGS += -fno-omit-frame-pointer -fno-optimize-sibling-calls
