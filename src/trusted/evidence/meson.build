sources += files(
  'audit.c',
  'chain.c',
  'claims.c',
  'cursor.c',
  'events.c',
  'evidence.c',
  'ledger.c',
  'log_index.c',
  'logfile.c',
  'prune.c',
  'records.c',
)
