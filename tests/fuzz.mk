# "make fuzz" runs each target of tests/fuzz for FUZZ_SECONDS, and "make fuzz-expr" just one.
# A corpus grows from run to run. An input that fails is left in $(FUZZ).
FUZZ_SECONDS ?= 60
FUZZ := $(O)/fuzz
FUZZ_OPTIONS = -max_total_time=$(FUZZ_SECONDS) -timeout=10 -malloc_limit_mb=256 -artifact_prefix=$(FUZZ)/
FUZZ_TARGETS := report diff elf expr

# $(call fuzz_files,TARGET,OPTIONS) runs a target that starts from the files of tests/fuzz/seeds.py.
define fuzz_files
PTOOL_BUILD=$(O) PYTHONPATH=tests /usr/bin/python3 -B -m fuzz.seeds $(1) $(FUZZ)/$(1)-corpus
env -u DEBUGINFOD_URLS -u HOME $(FUZZ)/tests/fuzz/$(1) $(FUZZ_OPTIONS) $(2) $(FUZZ)/$(1)-corpus
endef

.PHONY: fuzz fuzz-programs $(FUZZ_TARGETS:%=fuzz-%)

fuzz: $(FUZZ_TARGETS:%=fuzz-%)

fuzz-programs:
	$(MAKE) O=$(FUZZ) CC=$(CLANG) NO_BPF=1 CPPFLAGS=-DPTOOL_FUZZING \
		CFLAGS='-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link' \
		$(FUZZ_TARGETS:%=$(FUZZ)/tests/fuzz/%)

fuzz-report: fuzz-programs $(O)/ptool $(O)/tests/workloads/hotspots $(O)/tests/workloads/stacks
	$(call fuzz_files,report,-max_len=16384 -entropic=0 -close_fd_mask=2)

fuzz-diff: fuzz-programs
	$(call fuzz_files,diff,-max_len=4096 -only_ascii=1 -dict=tests/fuzz/diff.dict)

fuzz-elf: fuzz-programs
	$(call fuzz_files,elf,-max_len=16384)

fuzz-expr: fuzz-programs
	mkdir -p $(FUZZ)/expr-corpus
	$(FUZZ)/tests/fuzz/expr $(FUZZ_OPTIONS) -max_len=2048 -dict=tests/fuzz/expr.dict $(FUZZ)/expr-corpus

$(FUZZ_TARGETS:%=$(O)/tests/fuzz/%): %: %.o $(O)/libptool.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) -fsanitize=fuzzer $(ALL_LDFLAGS) -o $@ $^ $(LIBS)
