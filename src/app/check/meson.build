sources += files(
  'bypass.c',
  'digests.c',
  'exposure.c',
  'inspect.c',
  'inventory.c',
  'static.c',
  'stop.c',
)
