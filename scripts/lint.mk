.PHONY: lint

lint: export LINT_C_FLAGS := $(subst ',,$(ALL_CPPFLAGS)) -std=gnu11
lint: export LINT_BPF_FLAGS := $(BPF_FLAGS)
lint: $(SKELETONS) $(patsubst %.bpf.c,$(O)/%.skel.h,$(wildcard tests/workloads/*.bpf.c))
	scripts/lint $(FILES)
