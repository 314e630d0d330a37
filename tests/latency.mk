# ptool as NO_BPF=1 makes it: with absent.o first, nothing draws the BPF engines from the archive.
test-programs: $(O)/tests/ptool-without-bpf

$(O)/tests/ptool-without-bpf: $(CMD_OBJECTS) $(O)/util/bpf/absent.o $(O)/libptool.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)
