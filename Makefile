# SPDX-License-Identifier: GPL-2.0-or-later
# A thin front: the scripts prepare the host, and Meson builds and tests.

export QEMU_SRC LIBFDT_SRC PREFIX DESTDIR

.PHONY: all setup demo check soak bench lint format debug-kernel check-debug-kernel \
	check-rapidio-soak dissector install-dissector metro-plots clean distclean
.PHONY: install uninstall package check-package
.PHONY: sanitized fuzz coverage
.NOTPARALLEL:

all: setup
	@scripts/build.sh

setup:
	@scripts/setup.sh

demo: all
	build/backplane run examples/hello.yaml

# SUITE=unit, qtest, sanitized, fuzz, cluster or lint runs that part alone.
check: dissector $(if $(filter-out sanitized fuzz,$(SUITE)),,sanitized)
	@scripts/host-packages.sh check
	@scripts/check.sh $(SUITE)

# For these three, see docs/robustness.md.
sanitized: all
	@scripts/build-sanitized.sh

fuzz: sanitized
	@scripts/fuzz.sh long $(TARGETS)

coverage: sanitized
	@scripts/coverage.sh

# The Wireshark plugin. From then on, `make` keeps it up to date.
dissector: all
	@scripts/dissector.sh build

install-dissector: dissector
	@scripts/dissector.sh install

# Under sudo it builds nothing: root's files would be in the way of the next make.
build_is_ours := $(shell [ -O $(or $(wildcard build),.) ] && echo yes)
install: $(if $(build_is_ours),all)
	@scripts/install/install.sh install

uninstall:
	@scripts/install/install.sh uninstall

package: dissector
	@scripts/host-packages.sh package
	@scripts/install/package.sh

# Installs that in a new Debian root, through sudo. See docs/installing.md.
check-package: package
	@scripts/host-packages.sh fresh-root
	tests/install/fresh-root-test.sh "$$(ls -t build/backplane_*.deb | head -n 1)"

# ROWS="mlink-tcp idle" measures those alone. See docs/performance.md.
bench: all
	@scripts/host-packages.sh check
	build/host/tests/bench/bench $(ROWS)

# Crashes under verified traffic. See docs/soak.md.
soak: all
	build/host/tests/cluster/soak/soak $(if $(SEED),--seed="$$SEED") \
		$(if $(ROUNDS),--rounds="$$ROUNDS") $(if $(FABRICS),--fabrics="$$FABRICS") \
		$(if $(HOLD),--longest-hold="$$HOLD")

lint:
	@$(MAKE) --no-print-directory check SUITE=lint

format:
	@scripts/host-packages.sh check
	@scripts/lint.sh reformat

debug-kernel: all
	@scripts/linux/debug-kernel.sh

check-debug-kernel: debug-kernel
	@scripts/host-packages.sh check
	build/host/tests/cluster/debug-kernel-test

# A minute of iperf3 both ways; `make check` runs three seconds.
check-rapidio-soak: all
	build/host/tests/cluster/linux-rapidio-test -m slow -p /linux-rapidio/iperf3

# Measures for some minutes, and redraws the plots of docs/metro-clusters.md.
metro-plots: all
	@scripts/host-packages.sh plots
	scripts/metro/measure.sh build/metro-plots
	cd build/metro-plots && gnuplot ../../scripts/metro/plot.gnuplot
	cp build/metro-plots/*.svg docs/

# Keeps the downloads and QEMU, which take minutes to make again.
clean:
	rm -rf build/host build/firmware build/backplane build/linux/stock \
		build/sanitized build/coverage

distclean:
	rm -rf build
