sources += files(
  'find.c',
  'secret.c',
)
