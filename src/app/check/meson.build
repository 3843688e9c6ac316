sources += files(
  'clients.c',
  'pins.c',
  'settings.c',
  'skill_batch.c',
  'static.c',
)
