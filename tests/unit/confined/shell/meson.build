unit_sources += files(
  'shell.c',
)
