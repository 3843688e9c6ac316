unit_sources += files(
  'arena.c',
  'edits.c',
  'encoding.c',
  'error.c',
  'file.c',
  'hashmap.c',
  'os/linux.c',
  'path.c',
  'sha256.c',
  'str.c',
  'text.c',
  'units.c',
)
