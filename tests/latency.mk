# ptool as NO_BPF=1 and NO_LIBIPT=1 make it: with each absent.o first, nothing draws those engines
# from the archive.
test-programs: $(O)/tests/ptool-minimal

$(O)/tests/ptool-minimal: $(CMD_OBJECTS) $(O)/util/bpf/absent.o $(O)/util/perf/intel_pt/absent.o \
		$(O)/libptool.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)
