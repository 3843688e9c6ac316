sources += files(
  'egress_messages.c',
  'handshake.c',
  'headers.c',
  'listen_messages.c',
  'message.c',
  'notice.c',
  'remote_messages.c',
  'requests.c',
  'sniff.c',
)
