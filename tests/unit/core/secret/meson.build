unit_sources += files(
  'secret.c',
)
