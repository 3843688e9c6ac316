sources += files(
  'confine.c',
  'confine_network.c',
  'worker.c',
)
