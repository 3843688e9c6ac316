unit_sources += files(
  'linux/calls.c',
)
