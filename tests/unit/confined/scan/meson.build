unit_sources += files(
  'javascript.c',
  'manifest.c',
  'packages.c',
  'python.c',
  'scan.c',
  'seen.c',
)
