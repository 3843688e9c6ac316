# Meson does the building. Each target first installs what it lacks: see scripts/setup.

# Holds a newer Node, if scripts/setup had to fetch one.
export PATH := $(CURDIR)/build-tools/node/bin:$(PATH)

.PHONY: all demo bench test lint clean

all:
	@scripts/setup build grammars
	@test -f build/build.ninja || meson setup build
	@ninja -C build pinlatch libpinlatch.so.1.0.0

demo: all
	@scripts/setup demo
	@node examples/demo/demo.mjs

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
	rm -rf build build-sanitize build-tools
