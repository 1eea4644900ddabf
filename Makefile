# make            builds build/ARCH/netup
# make install    installs it under $(DESTDIR)$(PREFIX)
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

.PHONY: build install packages $(ARCHES:%=packages-%) stage deb rpm tarball clean

build:
	CGO_ENABLED=0 GOOS=linux GOARCH=$(ARCH) $(GO) build -trimpath -buildvcs=false \
		-ldflags '-s -w -X main.version=$(VERSION)' -o '$(binary)' ./cmd/netup

# After "make", this needs no Go, so that it works under sudo.
install: $(if $(wildcard $(binary)),,build)
	install -D '$(binary)' '$(to)/sbin/netup'
	install -D -m 644 -t '$(to)/lib/systemd/system' systemd/units/*.service
	sed -i 's|/usr/sbin/netup|$(PREFIX)/sbin/netup|g' $(patsubst systemd/units/%,'$(to)/lib/systemd/system/%',$(wildcard systemd/units/*.service))
	install -D -m 644 -t '$(to)/lib/systemd/system-preset' packaging/90-netup.preset
	install -D -t '$(to)/lib/dracut/modules.d/39network' initramfs/dracut/39network/*.sh
	install -D -t '$(to)/lib/dracut/modules.d/55netup' initramfs/dracut/55netup/*.sh
	install -m 644 -t '$(to)/lib/dracut/modules.d/55netup' $(filter-out %.sh,$(wildcard initramfs/dracut/55netup/*))
	install -D initramfs/initramfs-tools/hook '$(to)/share/initramfs-tools/hooks/netup'
	install -D initramfs/initramfs-tools/init-bottom '$(to)/share/initramfs-tools/scripts/init-bottom/00netup'
	install -D -m 644 -t '$(to)/share/netup/initramfs-tools' initramfs/initramfs-tools/functions
	for page in $(wildcard packaging/man/*.[1-8]); do \
		dir='$(to)'/share/man/man$${page##*.}; \
		install -d "$$dir" && gzip -9n <$$page >"$$dir/$${page##*/}.gz" && chmod 644 "$$dir/$${page##*/}.gz" || exit; \
	done
	for script in $(wildcard packaging/completion/*); do \
		install -D -m 644 $$script '$(to)'/share/bash-completion/completions/$$(basename $$script .bash) || exit; \
	done
	install -D -m 644 -t '$(to)/share/doc/netup' LICENSE $(wildcard README.md)
	install -D -m 644 -t '$(to)/share/doc/netup/docs' docs/*.md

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

tarball: stage
	tar -C '$(stage)' --sort=name --owner=0 --group=0 --numeric-owner --mtime=@$(SOURCE_DATE_EPOCH) \
		-czf '$(dist)/netup-$(VERSION)-linux-$(ARCH).tar.gz' usr

$(NFPM):
	GOBIN='$(@D)' GOOS= GOARCH= $(GO) install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

clean:
	rm -rf '$(BUILD)' '$(DIST)'
