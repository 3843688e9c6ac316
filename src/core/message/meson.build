sources += files(
  'channel.c',
  'egress.c',
  'gateway.c',
  'listen.c',
  'msg.c',
  'remote.c',
)
