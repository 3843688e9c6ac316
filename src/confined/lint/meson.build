sources += files(
  'disguise.c',
  'grammar.c',
  'lint.c',
  'literal.c',
  'manifest.c',
  'names.c',
  'patterns.c',
  'patterns_names.c',
  'patterns_skill.c',
  'patterns_tool.c',
  'role.c',
  'sentence.c',
  'tokens.c',
  'words.c',
)
roles += 'lint'
