$(O)/tests/workloads/programs: WORKLOAD_LIBS := -lbpf
