unit_sources += files(
  'http.c',
  'oauth.c',
  'sse.c',
  'token_channel.c',
)
