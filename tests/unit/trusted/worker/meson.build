unit_sources += files(
  'confine.c',
)
