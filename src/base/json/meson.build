sources += files(
  'canonical.c',
  'diff.c',
  'reader.c',
  'tree.c',
  'value.c',
  'writer.c',
)
