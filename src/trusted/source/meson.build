sources += files(
  'code_exclude.c',
  'command.c',
  'credentials.c',
  'freeze.c',
  'infer.c',
  'npm.c',
  'pinnable.c',
  'playwright.c',
  'pypi.c',
  'recipes.c',
  'url.c',
)
