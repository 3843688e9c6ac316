sources += files(
  'child.c',
  'guard.c',
  'linux/backends.c',
  'linux/bubblewrap.c',
  'linux/confine.c',
  'linux/exec_policy.c',
  'linux/host.c',
  'linux/namespaces.c',
  'linux/reaper.c',
  'linux/restrict.c',
  'sandbox.c',
  'view.c',
)
