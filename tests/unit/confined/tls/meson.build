unit_sources += files(
  'dialogue.c',
)
