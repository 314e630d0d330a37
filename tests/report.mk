# perf walks user stacks by their frame pointers.
$(O)/tests/workloads/hotspots: WORKLOAD_FLAGS += -fno-omit-frame-pointer
$(O)/tests/workloads/stacks: WORKLOAD_FLAGS += -fomit-frame-pointer

FUZZ_SECONDS ?= 60
FUZZ := $(O)/fuzz

.PHONY: fuzz

# The corpus grows from run to run. An input that fails is left in $(FUZZ).
fuzz: $(O)/ptool $(O)/tests/workloads/hotspots
	$(MAKE) O=$(FUZZ) CC=$(CLANG) NO_BPF=1 CPPFLAGS=-DPTOOL_FUZZING \
		CFLAGS='-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link' $(FUZZ)/tests/fuzz/report
	PTOOL_BUILD=$(O) PYTHONPATH=tests /usr/bin/python3 -B -m fuzz.seeds $(FUZZ)/corpus
	env -u DEBUGINFOD_URLS -u HOME \
	$(FUZZ)/tests/fuzz/report -max_total_time=$(FUZZ_SECONDS) -max_len=16384 -timeout=10 -entropic=0 \
		-malloc_limit_mb=256 -close_fd_mask=2 -artifact_prefix=$(FUZZ)/ $(FUZZ)/corpus

$(O)/tests/fuzz/report: $(O)/tests/fuzz/report.o $(O)/libptool.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) -fsanitize=fuzzer $(ALL_LDFLAGS) -o $@ $^ $(LIBS)
