sources += files(
  'amend.c',
  'amend_items.c',
  'code.c',
  'code_changes.c',
  'findings.c',
  'install_needs.c',
  'proposal.c',
  'questions.c',
  'reviewing.c',
  'signing.c',
  'skill.c',
)
