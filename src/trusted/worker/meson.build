sources += files(
  'channel.c',
  'confine.c',
  'confine_network.c',
  'worker.c',
)
