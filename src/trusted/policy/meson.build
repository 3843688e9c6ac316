sources += files(
  'branch.c',
  'policy.c',
  'rules.c',
  'signature.c',
)
