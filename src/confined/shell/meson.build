sources += files(
  'hook_programs.c',
  'hook_shell.c',
  'programs.c',
  'scan_shell.c',
)
