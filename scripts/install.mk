# make man, install, uninstall and deb. The folders are those of the GNU conventions.
prefix ?= $(or $(PREFIX),/usr/local)
bindir ?= $(prefix)/bin
datadir ?= $(prefix)/share
mandir ?= $(datadir)/man
docdir ?= $(datadir)/doc/ptool
bashcompdir ?= $(datadir)/bash-completion/completions
zshcompdir ?= $(datadir)/zsh/$(if $(filter /usr /usr/,$(prefix)),vendor-completions,site-functions)
INSTALL ?= install
SCDOC ?= scdoc

MAN_PAGES := $(patsubst Documentation/%.scd,$(O)/man/%,$(wildcard Documentation/*.scd))
TOP_DOCS := $(wildcard README.md LICENSE)
DOCS := $(filter-out %.scd,$(wildcard Documentation/*.*))

.PHONY: man install uninstall deb

man: $(MAN_PAGES)

# Made by a plain "make", so that "sudo make install" leaves nothing that "make clean" can't remove.
all: | $(O)/man
$(O)/man:
	@mkdir -p $@

$(O)/man/%: Documentation/%.scd
	@command -v $(SCDOC) >/dev/null || { echo "missing: $(SCDOC) (package scdoc)" >&2; exit 1; }
	$(call step,MAN)
	$(Q)$(SCDOC) <$< >$@

install: $(MAN_PAGES) $(O)/ptool
	$(INSTALL) -D -m 755 $(O)/ptool "$(DESTDIR)$(bindir)/ptool"
	$(INSTALL) -D -m 644 -t "$(DESTDIR)$(mandir)/man1" $(filter %.1,$(MAN_PAGES))
	$(INSTALL) -D -m 644 -t "$(DESTDIR)$(mandir)/man7" $(filter %.7,$(MAN_PAGES))
	$(INSTALL) -D -m 644 -t "$(DESTDIR)$(docdir)" $(TOP_DOCS)
	$(INSTALL) -D -m 644 -t "$(DESTDIR)$(docdir)/Documentation" $(DOCS)
	$(INSTALL) -D -m 644 scripts/completion/ptool.bash "$(DESTDIR)$(bashcompdir)/ptool"
	$(INSTALL) -D -m 644 scripts/completion/ptool.zsh "$(DESTDIR)$(zshcompdir)/_ptool"

uninstall:
	rm -f "$(DESTDIR)$(bindir)/ptool" "$(DESTDIR)$(bashcompdir)/ptool" \
		"$(DESTDIR)$(zshcompdir)/_ptool"
	rm -f $(foreach page,$(notdir $(MAN_PAGES)),"$(DESTDIR)$(mandir)/man$(subst .,,$(suffix $(page)))/$(page)")
	rm -f $(foreach doc,$(TOP_DOCS) $(DOCS),"$(DESTDIR)$(docdir)/$(doc)")
	rmdir "$(DESTDIR)$(docdir)/Documentation" "$(DESTDIR)$(docdir)" 2>/dev/null || :

deb: $(MAN_PAGES) $(O)/ptool
	$(Q)rm -rf $(O)/deb
	$(Q)$(MAKE) -s install prefix=/usr DESTDIR=$(O)/deb/debian/ptool
	$(Q)scripts/make-deb $(O) $(VERSION)
