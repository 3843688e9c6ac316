# Meson does the building. Each target first installs what it lacks: see scripts/setup.

# Holds a newer Node, if scripts/setup had to fetch one.
export PATH := $(CURDIR)/build-tools/node/bin:$(PATH)

.PHONY: all install uninstall deb dist test-packages demo picture bench test lint clean

all:
	@scripts/setup build grammars
	@test -f build/build.ninja || meson setup build
	@ninja -C build pinlatch libpinlatch.so.1.0.0

# Both take PREFIX, LIBDIR and DESTDIR.
install: all
	@scripts/install install build

uninstall:
	@scripts/install uninstall

deb: all
	@scripts/setup deb
	@packaging/make-deb build

dist:
	@scripts/setup grammars
	@packaging/make-tarball build

test-packages: deb dist
	@scripts/setup clean-root
	@tests/clean-root/run build

demo: all
	@scripts/setup demo
	@node examples/demo/demo.mjs

picture: all
	@scripts/setup demo
	@node examples/demo/picture.mjs >build/refusal.svg && mv build/refusal.svg docs/

bench: all
	@scripts/setup bench
	@node bench/run.mjs $(ROWS)

test:
	@scripts/setup build grammars test
	@scripts/test $(STAGES)

lint:
	@scripts/setup build grammars test
	@scripts/test lint

clean:
	rm -rf build build-coverage build-fuzz build-sanitize build-tools
