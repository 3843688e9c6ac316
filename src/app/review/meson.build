sources += files(
  'amend.c',
  'code.c',
  'code_changes.c',
  'findings.c',
  'install.c',
  'login.c',
  'proposal.c',
  'review.c',
  'signing.c',
  'skill.c',
)
