sources += files(
  'egress.c',
  'installer.c',
  'process.c',
  'program.c',
  'subject.c',
  'verify.c',
)
