sources += files(
  'amend.c',
  'changes.c',
  'findings.c',
  'gather.c',
  'install.c',
  'login.c',
  'proposal.c',
  'review.c',
)
