sources += files(
  'installer.c',
  'process.c',
  'program.c',
  'program_find.c',
  'reach.c',
  'subject.c',
  'surroundings.c',
  'verify.c',
)
