sources += files(
  'channel.c',
  'config.c',
  'egress.c',
  'gateway.c',
  'hints.c',
  'listen.c',
  'msg.c',
  'shell.c',
  'remote.c',
)
