# Uses the call tracker's filter at a return, which no option sets.
test-programs: $(O)/tests/tracker/filtered

$(O)/tests/tracker/filtered: $(O)/tests/tracker/filtered.o $(O)/libptool.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)
