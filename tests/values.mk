# A dynamic loader would add its own reads to the known ones.
$(O)/tests/workloads/values: WORKLOAD_FLAGS += -static
