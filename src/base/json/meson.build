sources += files(
  'canonical.c',
  'reader.c',
  'tree.c',
  'value.c',
  'writer.c',
)
