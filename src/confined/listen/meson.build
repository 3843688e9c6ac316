sources += files(
  'connection.c',
  'inbound.c',
  'listener.c',
  'upstream.c',
)
