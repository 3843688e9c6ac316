sources += files(
  'confine.c',
  'worker.c',
)
