unit_sources = files(
  'unit/base/arena.c',
  'unit/base/edits.c',
  'unit/base/error.c',
  'unit/base/file.c',
  'unit/base/path.c',
  'unit/base/sha256.c',
  'unit/base/str.c',
  'unit/base/text.c',
  'unit/base/units.c',
  'unit/json/canonical.c',
  'unit/json/diff.c',
  'unit/json/reader.c',
  'unit/json/value.c',
  'unit/json/writer.c',
  'unit/model/catalog.c',
  'unit/model/compare.c',
  'unit/model/digest.c',
  'unit/model/grants.c',
  'unit/model/host.c',
  'unit/model/limits.c',
  'unit/model/pin.c',
  'unit/model/portable.c',
  'unit/model/runner.c',
  'unit/model/schema.c',
  'unit/model/secret.c',
  'unit/model/widening.c',
  'unit/gate/arguments.c',
  'unit/gate/gate.c',
  'unit/gate/methods.c',
  'unit/gate/verdict.c',
  'unit/state/chain.c',
  'unit/net/address.c',
  'unit/net/client_hello.c',
  'unit/net/confinement.c',
  'unit/net/dial.c',
  'unit/net/dns.c',
  'unit/net/egress.c',
  'unit/net/hellos.c',
  'unit/net/proxy.c',
  'unit/net/reporter.c',
  'unit/net/routes.c',
  'unit/net/world.c',
  'unit/samples.c',
  'unit/unit.c',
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

test('unit', executable('unit-tests', unit_sources,
  include_directories: 'unit',
  dependencies: [core, dependency('cmocka')],
  link_whole: hooks,
), workdir: meson.project_source_root())
