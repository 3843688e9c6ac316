sources += files(
  'allowlist.c',
  'finding.c',
  'messages.c',
  'skill_file.c',
)
