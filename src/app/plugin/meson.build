sources += files(
  'changes.c',
  'copy.c',
  'hook.c',
  'installed.c',
  'manifest.c',
  'report.c',
  'review.c',
  'servers.c',
  'source.c',
  'standing.c',
  'switch.c',
  'tasks.c',
)
