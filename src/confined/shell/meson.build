sources += files(
  'capabilities.c',
  'effects.c',
  'programs.c',
  'words.c',
)
