sources += files(
  'export.c',
  'otlp.c',
  'render.c',
  'show.c',
  'verify.c',
)
