sources += files(
  'handshake.c',
  'headers.c',
  'message.c',
  'notice.c',
  'skills.c',
)
