unit_sources += files(
  'syntax.c',
  'toml.c',
)
