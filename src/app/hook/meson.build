sources += files(
  'hook.c',
  'install.c',
  'notice.c',
  'pins.c',
  'skills.c',
)
