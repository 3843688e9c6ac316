unit_sources += files(
  'confine.c',
  'worker.c',
)
