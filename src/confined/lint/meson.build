sources += files(
  'grammar.c',
  'lint.c',
  'literal.c',
  'manifest.c',
  'names.c',
  'prose.c',
  'role.c',
  'tokens.c',
)

sources += custom_target('lint-rules',
  input: ['rules/words.txt', 'rules/common.txt', 'rules/names.txt', 'rules/tools.txt', 'rules/skills.txt'],
  output: 'rules.inc',
  command: [find_program('sh', native: true), files('rules/to-c.sh'), '@INPUT@'],
  capture: true,
)
