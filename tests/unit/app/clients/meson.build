unit_sources += files(
  'document.c',
  'edit.c',
  'env_override.c',
  'rewrite.c',
)
