sources += files(
  'disguise.c',
  'grammar.c',
  'lint.c',
  'literal.c',
  'manifest.c',
  'names.c',
  'role.c',
  'sentence.c',
  'tokens.c',
)

foreach name : ['words', 'common', 'names', 'tools', 'skills']
  sources += custom_target(
    input: ['rules/to-c.sed', 'rules' / name + '.txt'],
    output: name + '.inc',
    command: [find_program('sed', native: true), '-f', '@INPUT@'],
    capture: true,
  )
endforeach
