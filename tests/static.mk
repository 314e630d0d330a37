# What scripts/check-static copies into its guests.
.PHONY: static-programs

static-programs: static $(O)/tests/static/server

$(O)/tests/static/server: tests/workloads/server.c
	$(call step,CC)
	$(Q)$(CC) $(WORKLOAD_FLAGS) -static -o $@ $<
