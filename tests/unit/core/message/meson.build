unit_sources += files(
  'config.c',
  'msg.c',
  'watch.c',
)
