sources += files(
  'installer.c',
  'process.c',
  'program.c',
  'subject.c',
  'surroundings.c',
  'verify.c',
)
