unit_sources += files(
  'disk.c',
  'walk.c',
)
