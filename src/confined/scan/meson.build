sources += files(
  'bindings.c',
  'expression.c',
  'frontmatter.c',
  'imports.c',
  'javascript.c',
  'manifest.c',
  'packages.c',
  'python.c',
  'role.c',
  'rules.c',
  'scan.c',
  'script.c',
)
