sources += files(
  'event.c',
  'hook.c',
  'install.c',
  'notice.c',
  'pins.c',
  'skills.c',
)
