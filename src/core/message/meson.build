sources += files(
  'channel.c',
  'config.c',
  'egress.c',
  'msg.c',
  'shapes.c',
  'tls.c',
  'watch.c',
)
