# Each tests/unit/*.c is a cmocka program, and each tests/workloads/*.c and *.cpp a program that
# tests run. Each tests/workloads/*.bpf.c becomes an object and a skeleton.
UNIT_TESTS := $(patsubst %.c,$(O)/%,$(wildcard tests/unit/*.c))
WORKLOAD_BPF := $(wildcard tests/workloads/*.bpf.c)
WORKLOAD_SKELETONS := $(WORKLOAD_BPF:%.bpf.c=$(O)/%.skel.h)
WORKLOADS := $(addprefix $(O)/,$(basename \
	$(filter-out $(WORKLOAD_BPF),$(wildcard tests/workloads/*.c tests/workloads/*.cpp))))
WORKLOAD_FLAGS := -O2 -g -pthread -D_GNU_SOURCE -I. -isystem $(O) -Wall -Wextra -MMD -MP \
	$(if $(WERROR),-Werror)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: test test-matrix test-programs guest-programs sanitized arm64 bench

guest-programs: $(O)/ptool $(WORKLOADS)
test-programs: guest-programs $(UNIT_TESTS)

test: test-programs arm64
	PTOOL_BUILD=$(O) tests/run $(TESTS)

test-matrix: test-programs arm64
	scripts/build-on sid
	PTOOL_BUILD=$(O) tests/run --matrix $(TESTS)

sanitized:
	$(MAKE) O=$(O)/sanitized CFLAGS='-O1 -g $(SANITIZERS)' test-programs

arm64:
	+$(MAKE_FOR_ARM64) guest-programs

bench: $(O)/ptool $(WORKLOADS)
	PTOOL_BUILD=$(O) tests/bench/run $(BENCH)

$(UNIT_TESTS): $(O)/%: $(O)/%.o $(O)/libptool.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ -lcmocka $(LIBS)

# The compiler lists no header from a system folder, which the skeletons are in.
$(O)/tests/workloads/programs: $(WORKLOAD_SKELETONS)

$(O)/tests/workloads/%: tests/workloads/%.c | $(WORKLOAD_SKELETONS)
	$(call step,CC)
	$(Q)$(CC) $(WORKLOAD_FLAGS) -o $@ $< -Wl,--as-needed $(WORKLOAD_LIBS)

$(O)/tests/workloads/%: tests/workloads/%.cpp
	$(call step,CXX)
	$(Q)$(CXX) $(WORKLOAD_FLAGS) -o $@ $< $(WORKLOAD_LIBS)
