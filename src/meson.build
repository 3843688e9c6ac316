# A folder includes only those above it.
core_sources = files(
  'base/arena.c',
  'base/edits.c',
  'base/error.c',
  'base/file.c',
  'base/path.c',
  'base/sha256.c',
  'base/str.c',
  'base/text.c',
  'base/units.c',
  'json/canonical.c',
  'json/diff.c',
  'json/reader.c',
  'json/value.c',
  'json/writer.c',
  'model/catalog.c',
  'model/compare.c',
  'model/digest.c',
  'model/grants.c',
  'model/host.c',
  'model/limits.c',
  'model/pin.c',
  'model/portable.c',
  'model/schema.c',
  'model/secret.c',
  'model/widening.c',
  'gate/arguments.c',
  'gate/gate.c',
  'gate/methods.c',
  'gate/verdict.c',
  'state/accept.c',
  'state/chain.c',
  'state/evidence.c',
  'state/pending.c',
  'state/places.c',
)

includes = include_directories('.')
core = declare_dependency(
  link_with: static_library('core', core_sources, include_directories: includes, dependencies: libraries),
  include_directories: includes,
  dependencies: libraries,
)

cli_sources = files(
)
