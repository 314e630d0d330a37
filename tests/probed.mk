# Programs that are probed beside other tracers, and rewritten meanwhile.
PROBED := $(addprefix $(O)/tests/probed/,first second static caller libmiddle.so)

guest-programs: $(PROBED) $(O)/tests/probed/first.layout

# The arm64 guest has no binutils.
$(O)/tests/probed/first.layout: $(O)/tests/probed/first
	$(call step,GEN)
	$(Q)readelf -lsW $< >$@

$(O)/tests/probed/second: PROBED_FLAGS := -DSECOND
$(O)/tests/probed/static: PROBED_FLAGS := -static
$(O)/tests/probed/libmiddle.so: PROBED_FLAGS := -shared -fPIC -Wl,-soname,libmiddle.so
$(addprefix $(O)/tests/probed/,first second static): tests/probed/program.c
$(O)/tests/probed/libmiddle.so: tests/probed/middle.c
$(O)/tests/probed/caller: tests/probed/caller.c $(O)/tests/probed/libmiddle.so
$(PROBED):
	$(call step,CC)
	$(Q)$(CC) -O1 -fno-omit-frame-pointer -D_GNU_SOURCE -I. -Wall -Wextra $(if $(WERROR),-Werror) \
		$(PROBED_FLAGS) -o $@ $^
