sources += files(
  'guarded.c',
  'hooks.c',
  'table.c',
)
