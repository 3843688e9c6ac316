unit_sources += files(
  'document.c',
  'edit.c',
  'rewrite.c',
  'variables.c',
)
