sources += files(
  'arena.c',
  'edits.c',
  'error.c',
  'file.c',
  'hashmap.c',
  'os/linux.c',
  'os/parallel.c',
  'path.c',
  'sha256.c',
  'str.c',
  'text.c',
  'units.c',
)
