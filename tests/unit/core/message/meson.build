unit_sources += files(
  'msg.c',
)
