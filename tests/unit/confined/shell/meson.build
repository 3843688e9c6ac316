unit_sources += files(
  'programs.c',
  'shell.c',
)
