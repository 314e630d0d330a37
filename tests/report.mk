# perf walks user stacks by their frame pointers.
$(O)/tests/workloads/hotspots: WORKLOAD_FLAGS += -fno-omit-frame-pointer
$(O)/tests/workloads/stacks: WORKLOAD_FLAGS += -fomit-frame-pointer
