sources += files(
  'branch.c',
  'policy.c',
  'rules.c',
  'signature.c',
  'tool.c',
)
