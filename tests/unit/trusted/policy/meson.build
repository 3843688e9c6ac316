unit_sources += files(
  'policy.c',
  'signature.c',
)
