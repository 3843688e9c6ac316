sources += files(
  'finding.c',
  'messages.c',
  'skill_file.c',
)
