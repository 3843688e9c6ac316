sources += files(
  'channel.c',
  'gateway.c',
  'msg.c',
)
