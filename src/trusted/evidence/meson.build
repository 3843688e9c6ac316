sources += files(
  'audit.c',
  'chain.c',
  'claims.c',
  'events.c',
  'evidence.c',
  'ledger.c',
  'logfile.c',
  'records.c',
)
