unit_sources = files(
  'unit/base/arena.c',
  'unit/base/edits.c',
  'unit/base/encoding.c',
  'unit/base/error.c',
  'unit/base/file.c',
  'unit/base/path.c',
  'unit/base/sha256.c',
  'unit/base/str.c',
  'unit/base/text.c',
  'unit/base/units.c',
  'unit/clients/edit.c',
  'unit/clients/rewrite.c',
  'unit/clients/splice.c',
  'unit/clients/steering.c',
  'unit/gate/arguments.c',
  'unit/gate/gate.c',
  'unit/gate/methods.c',
  'unit/gate/values.c',
  'unit/gate/verdict.c',
  'unit/json/canonical.c',
  'unit/json/diff.c',
  'unit/json/reader.c',
  'unit/json/value.c',
  'unit/json/writer.c',
  'unit/launch/monitor.c',
  'unit/library/library.c',
  'unit/lint/lint.c',
  'unit/lint/near_misses.c',
  'unit/lint/patterns.c',
  'unit/lint/patterns_skill.c',
  'unit/lint/support.c',
  'unit/mcp/gateway.c',
  'unit/model/bare.c',
  'unit/model/catalog.c',
  'unit/model/compare.c',
  'unit/model/digest.c',
  'unit/model/grants.c',
  'unit/model/host.c',
  'unit/model/limits.c',
  'unit/model/mirror.c',
  'unit/model/pin.c',
  'unit/model/portable.c',
  'unit/model/runner.c',
  'unit/model/schema.c',
  'unit/model/secret.c',
  'unit/model/statement.c',
  'unit/model/url.c',
  'unit/model/widening.c',
  'unit/net/address.c',
  'unit/net/client_hello.c',
  'unit/net/dial.c',
  'unit/net/dns.c',
  'unit/net/egress.c',
  'unit/net/hellos.c',
  'unit/net/http.c',
  'unit/net/proxy.c',
  'unit/net/reporter.c',
  'unit/net/routes.c',
  'unit/net/sse.c',
  'unit/net/world.c',
  'unit/remote/oauth.c',
  'unit/samples.c',
  'unit/sandbox/calls.c',
  'unit/sandbox/confine.c',
  'unit/scan/javascript.c',
  'unit/scan/manifest.c',
  'unit/scan/packages.c',
  'unit/scan/python.c',
  'unit/scan/scan.c',
  'unit/scan/seen.c',
  'unit/scan/shell.c',
  'unit/scan/syntax.c',
  'unit/scan/toml.c',
  'unit/source/credentials.c',
  'unit/state/chain.c',
  'unit/state/policy.c',
  'unit/state/project.c',
  'unit/unit.c',
)

fuzz_sources = files(
  '../fuzz/config.c',
  '../fuzz/egress.c',
  '../fuzz/fuzz.c',
  '../fuzz/gateway.c',
  '../fuzz/hook.c',
  '../fuzz/json.c',
  '../fuzz/linter.c',
  '../fuzz/listener.c',
  '../fuzz/log.c',
  '../fuzz/pin.c',
  '../fuzz/remote.c',
  '../fuzz/skill.c',
)

# Always compiled, so that the linters see it; linked only into sanitized programs.
sanitizer_hook = static_library('sanitizer', 'sanitizer.c',
  c_args: '-DREPORTS_PATH="@0@"'.format(meson.current_build_dir() / 'sanitizer-reports'),
)
hooks = []
if get_option('b_sanitize') != 'none'
  hooks = [sanitizer_hook]
  executable('pinlatch', cli_sources, dependencies: core, link_whole: hooks)
endif

test('unit', executable('unit-tests', unit_sources, '../src/library/library.c',
  include_directories: ['unit', '../include'],
  dependencies: [core, dependency('cmocka')],
  link_whole: hooks,
), workdir: meson.project_source_root())

# Always compiled, so that the linters see them and they keep up with the code. scripts/fuzz links
# them, in a build of its own.
fuzz_targets = static_library('fuzz',
  fuzz_sources,
  dependencies: core,
)
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable('fuzzer', link_whole: fuzz_targets, dependencies: core, link_args: '-fsanitize=fuzzer')
endif

# Compiled here only for the linters.
static_library('counting', 'coverage.c')

shared_module('faults', 'faults.c', override_options: 'b_sanitize=none',
  dependencies: [dependency('threads'), cc.find_library('dl', required: false)],
)
