sources += files(
  'admit.c',
  'authority.c',
  'dialogue.c',
  'echo.c',
  'http1.c',
  'openssl.c',
  'tls.c',
)
