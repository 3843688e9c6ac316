unit_sources += files(
  'directives.c',
  'honest.c',
  'lint.c',
  'rows.c',
  'support.c',
  'weigh.c',
)

unit_sources += lint_rules
