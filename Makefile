# Everything is written under $(O). The README lists the targets and the variables.
VERSION := 0.1.0
O ?= build
CFLAGS ?= -O2 -g
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool) bpftool)
PKG_CONFIG ?= pkg-config
PROTOC ?= protoc

ifdef CROSS_COMPILE
CC := $(CROSS_COMPILE)gcc
CXX := $(CROSS_COMPILE)g++
AR := $(CROSS_COMPILE)ar
endif
# clang's -dumpmachine has a vendor in it, which the folder of Debian's headers lacks.
MACHINE := $(subst -pc-,-,$(subst -unknown-,-,$(shell $(CC) -dumpmachine)))
ifdef SYSROOT
override CC += --sysroot=$(SYSROOT)
override CXX += --sysroot=$(SYSROOT)
override PKG_CONFIG := env PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(MACHINE)/pkgconfig:$(SYSROOT)/usr/share/pkgconfig $(PKG_CONFIG)
endif

WARNINGS := -Wall -Wextra -Wstrict-prototypes -Wmissing-prototypes -Wshadow -Wformat=2 -Wvla \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
MODULES := libtracefs libtraceevent jansson libelf libdw libdebuginfod libzstd zlib capstone \
	libseccomp libprotobuf-c $(if $(NO_BPF),,libbpf)
ifeq ($(origin NO_LIBIPT),undefined)
NO_LIBIPT := $(shell $(CC) $(CPPFLAGS) -E -include intel-pt.h -xc /dev/null >/dev/null 2>&1 || echo 1)
endif

# An optional engine's folder is replaced by its absent.c, which says how to get the engine.
optional = $(if $(2),$(wildcard $(1)/absent.c),$(filter-out %/absent.c,$(wildcard $(1)/*.c $(1)/*/*.c)))
UTIL_SOURCES := $(filter-out util/bpf/% util/perf/intel_pt/% util/static/%,$(wildcard util/*/*.c util/*/*/*.c)) \
	$(call optional,util/bpf,$(NO_BPF)) $(call optional,util/perf/intel_pt,$(NO_LIBIPT))
UTIL_OBJECTS := $(UTIL_SOURCES:%.c=$(O)/%.o)
CMD_OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard cmd/*.c))
SKELETONS := $(if $(NO_BPF),,$(patsubst %.bpf.c,$(O)/%.skel.h,$(wildcard bpf_skel/*.bpf.c)))

ALL_CPPFLAGS := -D_GNU_SOURCE -DPTOOL_VERSION='"$(VERSION)"' -I. -isystem $(O) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(MODULES) 2>/dev/null)) $(CPPFLAGS)
ALL_CFLAGS := -std=gnu11 -pthread $(WARNINGS) $(CFLAGS)
ALL_LDFLAGS := -pthread -Wl,--as-needed -Wl,-z,now $(LDFLAGS)
LIBS := $(shell $(PKG_CONFIG) --libs $(MODULES) 2>/dev/null) -liberty -lm \
	$(if $(NO_LIBIPT),,-lipt) $(LDLIBS)

BPF_ARCH := $(patsubst x86_64,x86,$(patsubst aarch64,arm64,$(firstword $(subst -, ,$(MACHINE)))))
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g -D__TARGET_ARCH_$(BPF_ARCH) -I. \
	$(if $(SYSROOT),--sysroot=$(SYSROOT)) -idirafter $(SYSROOT)/usr/include/$(MACHINE) \
	-fdebug-compilation-dir=. \
	-Wall -Wextra -Wno-unused-parameter $(if $(WERROR),-Werror)

MAKE_FOR_ARM64 = root=$$(scripts/arm64-root) && \
	$(MAKE) O=$(O)/arm64 CROSS_COMPILE=aarch64-linux-gnu- SYSROOT="$$root"

Q := $(if $(V),,@)
step = @mkdir -p $(@D); $(if $(V),:,printf '  %-5s %s\n') $(1) $@

.PHONY: all clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:

all: $(O)/ptool

$(O)/ptool: $(CMD_OBJECTS) $(O)/libptool.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

$(O)/libptool.a: $(UTIL_OBJECTS)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(O)/%.o: %.c $(O)/flags
	$(call step,CC)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MD -MP -c -o $@ $<

$(filter $(O)/util/bpf/%,$(UTIL_OBJECTS)): | $(SKELETONS)

# Linking drops the DWARF, and keeps the BTF.
$(O)/%.bpf.o: %.bpf.c $(O)/flags
	$(call step,BPF)
	$(Q)$(CLANG) $(BPF_FLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.full $<
	$(Q)$(BPFTOOL) gen object $@ $@.full

$(O)/%.skel.h: $(O)/%.bpf.o
	$(call step,SKEL)
	$(Q)$(BPFTOOL) gen skeleton $< >$@

# Rewritten when the flags change, so that everything is rebuilt then.
FLAGS_NOW := $(subst ',,$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(ALL_LDFLAGS) $(LIBS))
$(O)/flags: FORCE
	@mkdir -p $(@D)
	@echo '$(FLAGS_NOW)' | cmp -s - $@ || { \
		CC='$(CC)' CLANG='$(CLANG)' BPFTOOL='$(BPFTOOL)' PROTOC='$(PROTOC)' PKG_CONFIG='$(PKG_CONFIG)' \
		scripts/check-dependencies $(MODULES) && echo '$(FLAGS_NOW)' >$@; }

clean:
	rm -rf $(O)

include $(wildcard scripts/*.mk tests/*.mk util/*/*/*.mk)
-include $(wildcard $(O)/*/*.d $(O)/*/*/*.d $(O)/*/*/*/*.d)
