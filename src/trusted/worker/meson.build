sources += files(
  'worker.c',
)
