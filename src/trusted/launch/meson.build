sources += files(
  'denials.c',
  'egress.c',
  'image.c',
  'installer.c',
  'process.c',
  'program.c',
  'project.c',
  'subject.c',
  'venv.c',
  'verify.c',
)
