$(O)/tests/workloads/steps: WORKLOAD_LIBS := -static
