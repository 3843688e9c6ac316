unit_sources += files(
  'guard.c',
  'linux/confine.c',
  'linux/filter.c',
  'sandbox.c',
)
