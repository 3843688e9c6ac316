sources += files(
  'audit.c',
  'chain.c',
  'events.c',
  'evidence.c',
  'logfile.c',
)
