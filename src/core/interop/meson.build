sources += files(
  'digest_set.c',
  'profiles.c',
)
