sources += files(
  'application.c',
  'go_run.c',
  'infer.c',
  'inference.c',
  'installed.c',
  'node.c',
  'pinnable.c',
  'python.c',
  'script.c',
)
