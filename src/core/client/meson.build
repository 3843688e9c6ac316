sources += files(
  'table.c',
)
