unit_sources += files(
  'linux/confine.c',
  'linux/filter.c',
  'sandbox.c',
)
