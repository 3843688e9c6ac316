sources += files(
  'channel.c',
  'client.c',
  'config.c',
  'egress.c',
  'meter.c',
  'msg.c',
  'received.c',
  'shapes.c',
  'suggestion.c',
  'tls.c',
  'watch.c',
)
