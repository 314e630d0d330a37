test-programs: $(O)/tests/output/render

$(O)/tests/output/render: $(O)/tests/output/render.o $(O)/libptool.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)
