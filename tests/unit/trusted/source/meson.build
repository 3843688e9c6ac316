unit_sources += files(
  'credentials.c',
  'npm.c',
  'npm_settings.c',
  'shown.c',
  'uv.c',
)
