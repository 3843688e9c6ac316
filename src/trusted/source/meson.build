sources += files(
  'command.c',
  'credentials.c',
  'freeze.c',
  'infer.c',
  'npm.c',
  'offer.c',
  'pinnable.c',
  'pypi.c',
  'recipes.c',
  'shown.c',
)
