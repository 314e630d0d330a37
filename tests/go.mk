# One Go program, built twice: stripped and with an HTTP server, and with symbols and with C.
GO ?= go
GO_SOURCES := $(wildcard tests/go/*)
GO_BUILD := cd tests/go && GOARCH=$(patsubst x86,amd64,$(BPF_ARCH)) GOFLAGS=-buildvcs=false GOPROXY=off \
	CC='$(CC)' $(GO) build

# The unit tests read only the second, which takes less time to build.
GO_PROGRAMS ?= stripped with_c

guest-programs: $(addprefix $(O)/tests/go/,$(GO_PROGRAMS))
bench: $(O)/tests/go/stripped

$(O)/tests/go/stripped: $(GO_SOURCES)
	$(call step,GO)
	$(Q)$(GO_BUILD) -ldflags='-s -w' -o $(abspath $@) calls.go server.go

$(O)/tests/go/with_c: $(GO_SOURCES)
	$(call step,GO)
	$(Q)export CGO_ENABLED=1 && $(GO_BUILD) -tags with_c -o $(abspath $@)
