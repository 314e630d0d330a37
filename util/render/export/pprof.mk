# The C code for the messages of pprof.proto.
PPROF := $(O)/util/render/export/pprof.pb-c

$(PPROF).c $(PPROF).h &: util/render/export/pprof.proto $(O)/flags
	$(call step,PROTO)
	$(Q)$(PROTOC) --c_out=$(O) $<

$(PPROF).o: $(PPROF).c
	$(call step,CC)
	$(Q)$(CC) $(ALL_CPPFLAGS) -std=gnu11 $(CFLAGS) -c -o $@ $<

$(O)/libptool.a: $(PPROF).o
$(O)/util/render/export/pprof_file.o lint: $(PPROF).h
