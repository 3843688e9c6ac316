sources += files(
  'find.c',
  'marks.c',
  'secret.c',
)
