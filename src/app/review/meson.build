sources += files(
  'amend.c',
  'changes.c',
  'findings.c',
  'gather.c',
  'install.c',
  'jobs.c',
  'login.c',
  'notes.c',
  'offers.c',
  'proposal.c',
  'review.c',
)
