sources += files(
  'channel.c',
  'msg.c',
)
