unit_sources += files(
  'digest_set.c',
)
