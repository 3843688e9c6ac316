sources += files(
  'find.c',
  'marks.c',
  'placeholder.c',
  'secret.c',
)
