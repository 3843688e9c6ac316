unit_sources += files(
  'edit.c',
  'env_override.c',
  'rewrite.c',
  'splice.c',
)
