# make            builds build/ARCH/netup
# make install    installs it under $(DESTDIR)$(PREFIX)
# make uninstall  removes what that installed
# make packages   builds .deb, .rpm and .tar.gz for amd64 and arm64 into dist/

PREFIX ?= /usr
BUILD ?= build
DIST ?= dist
GO ?= go
ARCH ?= $(subst x86_64,amd64,$(subst aarch64,arm64,$(shell uname -m)))
ARCHES = amd64 arm64

# The last v* tag and the distance from it, in a form that dpkg and rpm both sort.
ifndef VERSION
VERSION := $(or \
	$(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null | sed 's/^v//; s/-/+/; s/-/./g'), \
	$(shell TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=0.0~git%cd.%h 2>/dev/null), \
	0.0~unknown)
endif
export VERSION
export SOURCE_DATE_EPOCH ?= $(or $(shell git log -1 --format=%ct 2>/dev/null),$(shell date +%s))

NFPM_VERSION = v2.43.4
NFPM = $(abspath $(BUILD))/nfpm-$(NFPM_VERSION)/nfpm

binary = $(BUILD)/$(ARCH)/netup
stage = $(abspath $(BUILD))/$(ARCH)/stage
dist = $(abspath $(DIST))
to = $(DESTDIR)$(PREFIX)

.PHONY: build install uninstall packages $(ARCHES:%=packages-%) stage deb rpm tarball clean

# netup's time goes into system calls, so it is built for size. Without inlining and without padding
# between functions, the binary is 0.8 MB smaller. Only the allocator and the maps keep their inlining,
# which makes hundreds of links come up a sixth sooner. Another 0.15 MB goes with the long names of generic
# code, the fast paths of defer and append, the checks of iterators, and unused maps; and 45 kB with the
# collector for large heaps, which only Go 1.26 can leave out.
compact = -d=maxshapelen=64,noopendefer,variablemakethreshold=0,rangefunccheck=0,wrapglobalmapctl=2
experiment = $(if $(filter go1.26%,$(shell $(GO) env GOVERSION)),nogreenteagc)
build:
	GOEXPERIMENT=$(experiment) CGO_ENABLED=0 GOOS=linux GOARCH=$(ARCH) $(GO) build -trimpath -buildvcs=false \
		-gcflags 'all=-l $(compact)' -gcflags 'runtime=$(compact)' -gcflags 'internal/runtime/maps=$(compact)' \
		-ldflags '-s -w -funcalign=$(if $(filter amd64,$(ARCH)),1,4) -X main.version=$(VERSION)' -o '$(binary)' ./cmd/netup

# After "make", this needs no Go, so that it works under sudo.
# It avoids "install -d", which resets the mode of a folder that exists.
install: $(if $(wildcard $(binary)),,build)
	install -D '$(binary)' '$(to)/sbin/netup'
	install -D -m 644 -t '$(to)/lib/systemd/system' systemd/units/*.service
	sed -i 's|/usr/sbin/netup|$(PREFIX)/sbin/netup|g' $(patsubst systemd/units/%,'$(to)/lib/systemd/system/%',$(wildcard systemd/units/*.service))
	install -D -m 644 -t '$(to)/lib/systemd/system-preset' packaging/90-netup.preset
	install -D -t '$(to)/lib/dracut/modules.d/39network' initramfs/dracut/39network/*.sh
	install -D -t '$(to)/lib/dracut/modules.d/55netup' initramfs/dracut/55netup/*.sh
	install -m 644 -t '$(to)/lib/dracut/modules.d/55netup' $(filter-out %.sh,$(wildcard initramfs/dracut/55netup/*))
	install -D initramfs/initramfs-tools/hook '$(to)/share/initramfs-tools/hooks/netup'
	install -D -m 644 initramfs/initramfs-tools/conf-hook '$(to)/share/initramfs-tools/conf-hooks.d/netup'
	install -D initramfs/initramfs-tools/init-bottom '$(to)/share/initramfs-tools/scripts/init-bottom/00netup'
	install -D -m 644 -t '$(to)/share/netup/initramfs-tools' initramfs/initramfs-tools/functions
	for page in $(wildcard packaging/man/*.[1-8]); do \
		file='$(to)'/share/man/man$${page##*.}/$${page##*/}; \
		install -D -m 644 $$page "$$file" && gzip -9nf "$$file" || exit; \
	done
	for script in $(wildcard packaging/completion/*); do \
		install -D -m 644 $$script '$(to)'/share/bash-completion/completions/$$(basename $$script .bash) || exit; \
	done
	install -D -m 644 -t '$(to)/share/doc/netup' LICENSE $(wildcard README.md CHANGELOG.md)
	install -D -m 644 -t '$(to)/share/doc/netup/docs' docs/*.md

installed = sbin/netup lib/systemd/system-preset/90-netup.preset \
	$(patsubst systemd/units/%,lib/systemd/system/%,$(wildcard systemd/units/*.service)) \
	$(patsubst initramfs/dracut/%,lib/dracut/modules.d/%,$(wildcard initramfs/dracut/39network/*.sh initramfs/dracut/55netup/*)) \
	share/initramfs-tools/conf-hooks.d/netup \
	share/initramfs-tools/hooks/netup share/initramfs-tools/scripts/init-bottom/00netup share/netup/initramfs-tools/functions \
	$(foreach page,$(wildcard packaging/man/*.[1-8]),share/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page)).gz) \
	$(patsubst packaging/completion/%.bash,share/bash-completion/completions/%,$(wildcard packaging/completion/*)) \
	$(addprefix share/doc/netup/,LICENSE $(wildcard README.md CHANGELOG.md docs/*.md))
# A folder comes before its parent, which can go only once it is empty.
own_folders = lib/dracut/modules.d/39network lib/dracut/modules.d/55netup \
	share/netup/initramfs-tools share/netup share/doc/netup/docs share/doc/netup

# Without its enabled network manager, a machine would next boot with no network.
uninstall:
	@for link in '$(DESTDIR)'/etc/systemd/system/*.wants/netup.service; do \
		[ -L "$$link" ] || continue; \
		echo "netup.service is enabled: first run 'netup takeover --undo', or disable it" >&2; exit 1; \
	done
	rm -f $(installed:%='$(to)/%')
	for dir in $(own_folders:%='$(to)/%'); do \
		[ -L "$$dir" ] || [ ! -d "$$dir" ] || rmdir --ignore-fail-on-non-empty "$$dir" || exit; \
	done

packages: $(ARCHES:%=packages-%)

$(ARCHES:%=packages-%): packages-%: $(NFPM)
	$(MAKE) ARCH=$* deb rpm tarball

stage: build
	rm -rf '$(stage)'
	$(MAKE) install ARCH=$(ARCH) DESTDIR='$(stage)' PREFIX=/usr
	cp -r packaging/scripts '$(stage)'
	mkdir -p '$(dist)'

deb rpm: stage $(NFPM)
	cd '$(stage)' && ARCH=$(ARCH) '$(NFPM)' package --packager $@ \
		--config '$(CURDIR)/packaging/nfpm.yaml' --target '$(dist)'

# Only files go in. For a folder's entry, tar would reset the mode and owner of the
# folder that is there, or replace a symlink such as Fedora's /usr/sbin.
tarball: stage
	cd '$(stage)' && find usr ! -type d | LC_ALL=C sort >tarball-files
	tar -C '$(stage)' --owner=0 --group=0 --numeric-owner --mtime=@$(SOURCE_DATE_EPOCH) \
		-czf '$(dist)/netup-$(VERSION)-linux-$(ARCH).tar.gz' -T '$(stage)/tarball-files'

$(NFPM):
	GOBIN='$(@D)' GOOS= GOARCH= $(GO) install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

clean:
	rm -rf '$(BUILD)' '$(DIST)'
