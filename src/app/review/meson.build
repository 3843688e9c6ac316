sources += files(
  'amend.c',
  'changes.c',
  'findings.c',
  'gather.c',
  'install.c',
  'login.c',
  'offers.c',
  'proposal.c',
  'review.c',
)
