sources += files(
  'hook.c',
  'install.c',
  'pins.c',
  'skills.c',
)
