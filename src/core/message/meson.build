sources += files(
  'channel.c',
  'egress.c',
  'gateway.c',
  'hints.c',
  'listen.c',
  'msg.c',
  'shell.c',
  'remote.c',
)
