# "make check-static" tries the static programs in guests that have only busybox.
.PHONY: check-static static-programs

check-static: static-programs
	+$(MAKE_FOR_ARM64) static-programs
	scripts/check-static $(O) $(ARCHS)

static-programs: static $(O)/tests/static/server

$(O)/tests/static/server: tests/workloads/server.c
	$(call step,CC)
	$(Q)$(CC) $(WORKLOAD_FLAGS) -static -o $@ $<
