sources += files(
  'branch.c',
  'forbid.c',
  'policy.c',
  'project.c',
  'signature.c',
  'sources.c',
  'tool.c',
)
