unit_sources += files(
  'marks.c',
  'secret.c',
)
