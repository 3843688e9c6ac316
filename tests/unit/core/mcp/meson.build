unit_sources += files(
  'headers.c',
)
