sources += files(
  'check.c',
  'html.c',
  'inventory.c',
  'lint.c',
  'pin.c',
  'refusals.c',
  'review.c',
  'sarif.c',
  'scan.c',
  'screen.c',
  'terminal.c',
)
