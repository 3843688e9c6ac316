unit_sources += files(
  'worker.c',
)
