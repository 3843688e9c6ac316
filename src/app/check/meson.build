sources += files(
  'clients.c',
  'inspect.c',
  'pins.c',
  'settings.c',
  'static.c',
)
