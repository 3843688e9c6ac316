sources += files(
  'export.c',
  'show.c',
  'verify.c',
)
