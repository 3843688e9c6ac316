unit_sources += files(
  'config.c',
  'table.c',
)
