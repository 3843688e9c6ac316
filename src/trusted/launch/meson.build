sources += files(
  'denials.c',
  'egress.c',
  'hide.c',
  'image.c',
  'installer.c',
  'keyring.c',
  'process.c',
  'program.c',
  'project.c',
  'subject.c',
  'venv.c',
  'verify.c',
)
