unit_sources += files(
  'credentials.c',
  'shown.c',
)
