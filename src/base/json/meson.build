sources += files(
  'reader.c',
  'tree.c',
  'value.c',
  'writer.c',
)
