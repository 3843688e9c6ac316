unit_sources += files(
  'guard.c',
  'sandbox.c',
  'watch.c',
  'linux/confine.c',
  'linux/filter.c',
)
