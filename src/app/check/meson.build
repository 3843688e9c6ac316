sources += files(
  'bypass.c',
  'digests.c',
  'inspect.c',
  'inventory.c',
  'static.c',
  'stop.c',
)
