sources += files(
  'excerpt.c',
  'find.c',
  'secret.c',
  'value.c',
)
