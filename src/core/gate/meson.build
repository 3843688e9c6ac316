sources += files(
  'arguments.c',
  'gate.c',
  'methods.c',
)
