unit_sources += files(
  'canonical.c',
  'diff.c',
  'reader.c',
  'value.c',
  'writer.c',
)
