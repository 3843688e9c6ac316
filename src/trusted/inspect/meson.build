sources += files(
  'inspector.c',
  'judge.c',
)
