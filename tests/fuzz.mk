# "make fuzz" runs each target of tests/fuzz for FUZZ_SECONDS, and "make fuzz-expr" just one.
# A corpus grows from run to run. An input that fails is left in $(FUZZ).
FUZZ_SECONDS ?= 60
FUZZ := $(O)/fuzz
FUZZ_OPTIONS = -max_total_time=$(FUZZ_SECONDS) -timeout=10 -malloc_limit_mb=256 -artifact_prefix=$(FUZZ)/

.PHONY: fuzz fuzz-programs fuzz-report fuzz-expr

fuzz: fuzz-report fuzz-expr

fuzz-programs:
	$(MAKE) O=$(FUZZ) CC=$(CLANG) NO_BPF=1 CPPFLAGS=-DPTOOL_FUZZING \
		CFLAGS='-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link' \
		$(FUZZ)/tests/fuzz/report $(FUZZ)/tests/fuzz/expr

fuzz-report: fuzz-programs $(O)/ptool $(O)/tests/workloads/hotspots $(O)/tests/workloads/stacks
	PTOOL_BUILD=$(O) PYTHONPATH=tests /usr/bin/python3 -B -m fuzz.seeds $(FUZZ)/corpus
	env -u DEBUGINFOD_URLS -u HOME $(FUZZ)/tests/fuzz/report $(FUZZ_OPTIONS) -max_len=16384 \
		-entropic=0 -close_fd_mask=2 $(FUZZ)/corpus

fuzz-expr: fuzz-programs
	mkdir -p $(FUZZ)/expr-corpus
	$(FUZZ)/tests/fuzz/expr $(FUZZ_OPTIONS) -max_len=2048 -dict=tests/fuzz/expr.dict $(FUZZ)/expr-corpus

$(O)/tests/fuzz/report $(O)/tests/fuzz/expr: %: %.o $(O)/libptool.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) -fsanitize=fuzzer $(ALL_LDFLAGS) -o $@ $^ $(LIBS)
