unit_sources += files(
  'library.c',
)
