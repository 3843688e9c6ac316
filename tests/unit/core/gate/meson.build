unit_sources += files(
  'arguments.c',
  'gate.c',
  'methods.c',
  'values.c',
  'verdict.c',
)
