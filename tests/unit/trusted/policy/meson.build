unit_sources += files(
  'policy.c',
  'project.c',
)
