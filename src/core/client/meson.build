sources += files(
  'guarded.c',
  'table.c',
)
