sources += files(
  'expression.c',
  'imports.c',
  'javascript.c',
  'manifest.c',
  'packages.c',
  'python.c',
  'scan.c',
  'script.c',
)
