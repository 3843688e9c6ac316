sources += files(
  'command.c',
  'credentials.c',
  'freeze.c',
  'infer.c',
  'npm.c',
  'pinnable.c',
  'pypi.c',
  'recipes.c',
  'shown.c',
)
