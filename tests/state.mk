guest-programs: $(O)/tests/preload/fail_each_step.so

$(O)/tests/preload/%.so: tests/preload/%.c
	$(call step,CC)
	$(Q)$(CC) $(WORKLOAD_FLAGS) -shared -fPIC -o $@ $<
