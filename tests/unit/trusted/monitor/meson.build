unit_sources += files(
  'monitor.c',
)
