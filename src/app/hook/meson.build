sources += files(
  'hook.c',
  'install.c',
  'loading.c',
  'pins.c',
  'reader.c',
)
