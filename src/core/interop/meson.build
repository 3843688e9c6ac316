sources += files(
  'agentavow.c',
  'digest_set.c',
  'profiles.c',
)
