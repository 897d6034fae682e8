# Installing and packaging; see Documentation/building.md.

PREFIX ?= /usr/local
PROGRAM = perf
PACKAGE := perf-profiler
VERSION := $(shell sed -n 's/.*PERF_VERSION "\(.*\)"/\1/p' util/base/version.h)

COMMAND_PAGES := $(patsubst Documentation/perf-%.md,%,$(wildcard Documentation/perf-*.md))
TOPIC_PAGES := browser differences file-format names
MANUAL := $(COMMAND_PAGES:%=man1/$(PROGRAM)-%.1) $(TOPIC_PAGES:%=man7/$(PROGRAM)-%.7)
MANUAL_TOOLS := packaging/manual-page util/base/version.h
BASH_COMPLETION := share/bash-completion/completions/$(PROGRAM)
ZSH_FOLDER = share/zsh/site-functions
INSTALLED := bin/$(PROGRAM) $(addprefix share/man/,$(MANUAL) man1/$(PROGRAM).1) $(BASH_COMPLETION) $(ZSH_FOLDER)/_$(PROGRAM)
TARGET = $(DESTDIR)$(PREFIX)

.PHONY: man install uninstall dist deb test-debian

man: $(addprefix $(BUILD)/,$(MANUAL))

$(BUILD)/converter-checked:
	@scripts/packages check manual
	@mkdir -p $(@D)/man1 $(@D)/man7 && touch $@

$(BUILD)/man1/$(PROGRAM)-%.1: Documentation/perf-%.md $(MANUAL_TOOLS) | $(BUILD)/converter-checked
	@packaging/manual-page $(PROGRAM) $(VERSION) $< >$@

$(BUILD)/man7/$(PROGRAM)-%.7: Documentation/%.md $(MANUAL_TOOLS) | $(BUILD)/converter-checked
	@packaging/manual-page $(PROGRAM) $(VERSION) $< >$@

install: man $(PERF)
	@echo "  INSTALL $(TARGET)/bin/$(PROGRAM)"
	@install -D $(PERF) '$(TARGET)/bin/$(PROGRAM)'
	@for page in $(MANUAL); do install -D -m 644 $(BUILD)/$$page '$(TARGET)'/share/man/$$page || exit; done
	@ln -sf $(PROGRAM)-help.1 '$(TARGET)/share/man/man1/$(PROGRAM).1'
	@sed '/^complete /s/ perf$$/ $(PROGRAM)/' packaging/completion.bash | \
		install -D -m 644 /dev/stdin '$(TARGET)/$(BASH_COMPLETION)'
	@sed '1s/ perf$$/ $(PROGRAM)/' packaging/completion.zsh | install -D -m 644 /dev/stdin '$(TARGET)/$(ZSH_FOLDER)/_$(PROGRAM)'

uninstall:
	@for file in $(INSTALLED); do rm -f '$(TARGET)'/$$file || exit; done

dist:
	@test -e .git || { echo "make dist packs the last commit, so it needs a git checkout" >&2; exit 1; }
	@git diff --quiet HEAD || echo "Changes that are not committed are left out." >&2
	@mkdir -p $(BUILD)
	git archive --prefix=perf-$(VERSION)/ -o $(BUILD)/perf-$(VERSION).tar.gz HEAD

deb:
	@scripts/packages install build manual deb
	@rm -rf $(BUILD)/deb
	@$(MAKE) --no-print-directory $(JOBS) install DESTDIR=$(BUILD)/deb/debian/$(PACKAGE) PREFIX=/usr PROGRAM=$(PACKAGE) \
		ZSH_FOLDER=share/zsh/vendor-completions
	@packaging/make-deb $(PACKAGE) $(VERSION) $(BUILD)/deb

test-debian:
	@scripts/packages install debian
	@scripts/check-debian $(STEPS)
