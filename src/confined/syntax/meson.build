sources += files(
  'config.c',
  'jsonc.c',
  'syntax.c',
  'toml.c',
)
