# "make static" links the ordinary objects into one program that needs no other file.
# The stand-ins come first, so nothing draws what they replace from the archive.
STAND_INS := $(patsubst %,$(O)/util/%.o,static/capstone static/debuginfod static/dlopen perf/intel_pt/absent)
LAST_RESORT := $(O)/static/libelfutils_trees.a
STATIC_MODULES := $(filter-out libdebuginfod,$(MODULES))
STATIC_LIBS = $(shell $(PKG_CONFIG) --static --libs $(STATIC_MODULES)) -liberty -lm $(LDLIBS)
# glibc warns of each function that would load a library at run time, such as getpwuid and iconv.
STATIC_LDFLAGS := -static -s -Wl,--gc-sections -Wl,--wrap=dlopen -Wl,--fatal-warnings

.PHONY: static static-arm64

static: $(O)/static/ptool
	@echo "$<: $(MACHINE), stripped, $$(($$(wc -c <$<) / 1024)) KB. It leaves out:"
	@echo '  debuginfod         its client exists only as a shared library; debug files on disk work'
	@echo '  Intel PT decoding  Debian has no static libipt; recording works'
	@$(if $(NO_BPF),echo '  BPF                NO_BPF is set')

static-arm64:
	+$(MAKE_FOR_ARM64) static

$(O)/static/ptool: $(CMD_OBJECTS) $(STAND_INS) $(O)/libptool.a $(LAST_RESORT)
	@CC='$(CC)' scripts/check-dependencies --static $(STATIC_LIBS)
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) $(STATIC_LDFLAGS) -o $@ $(filter-out $(LAST_RESORT),$^) \
		-Wl,--start-group $(STATIC_LIBS) -Wl,--end-group $(LAST_RESORT)

$(LAST_RESORT): $(O)/util/static/elfutils_trees.o
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^
