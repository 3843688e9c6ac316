sources += files(
  'allowlist.c',
  'finding.c',
)
