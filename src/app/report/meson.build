sources += files(
  'check.c',
  'html.c',
  'inspect.c',
  'inventory.c',
  'pin.c',
  'review.c',
  'roster.c',
  'sarif.c',
  'screen.c',
  'table.c',
  'terminal.c',
)
