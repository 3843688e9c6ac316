sources += files(
  'cues.c',
  'grammar.c',
  'lint.c',
  'literal.c',
  'manifest.c',
  'names.c',
  'prose.c',
  'role.c',
  'tokens.c',
  'weigh.c',
)

lint_rules = custom_target('lint-rules',
  input: ['rules/words.txt', 'rules/rows.txt', 'rules/cues.txt'],
  output: 'rules.inc',
  command: [find_program('awk', native: true), '-f', files('rules/to-c.awk'), '@INPUT@'],
  capture: true,
)
sources += lint_rules
