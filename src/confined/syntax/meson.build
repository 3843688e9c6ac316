sources += files(
  'jsonc.c',
  'syntax.c',
  'toml.c',
)
