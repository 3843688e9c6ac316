unit_sources += files(
  'credentials.c',
)
