# perf walks user stacks by their frame pointers.
$(O)/tests/workloads/hotspots: WORKLOAD_FLAGS += -fno-omit-frame-pointer
$(O)/tests/workloads/stacks: WORKLOAD_FLAGS += -fomit-frame-pointer

# The same program with its CFI in .debug_frame alone.
test-programs: $(O)/tests/workloads/stacks-debug-frame
$(O)/tests/workloads/stacks-debug-frame: tests/workloads/stacks.c
	$(call step,CC)
	$(Q)$(CC) $(WORKLOAD_FLAGS) -fomit-frame-pointer -fno-asynchronous-unwind-tables -o $@ $<
