# tree-sitter and its grammars, from the npm packages of package-lock.json.
run_command(meson.project_source_root() / 'scripts/setup', 'grammars', check: true)

# This is other people's code, and mostly tables.
foreign = ['-w', '-fno-sanitize=all', '-g0', '-fvisibility=hidden']

runtime = 'node_modules/tree-sitter/vendor/tree-sitter/lib'
runtime_includes = include_directories(runtime / 'include', is_system: true)
parsers = [static_library('tree-sitter', runtime / 'src/lib.c',
  include_directories: [runtime_includes, runtime / 'src'],
  c_args: foreign + '-DNDEBUG',
)]

foreach name, folder : {
  'bash': 'tree-sitter-bash',
  'javascript': 'tree-sitter-javascript',
  'python': 'tree-sitter-python',
  'toml': '@tree-sitter-grammars/tree-sitter-toml',
  'tsx': 'tree-sitter-typescript/tsx',
  'typescript': 'tree-sitter-typescript/typescript',
}
  source = 'node_modules' / folder / 'src'
  parsers += static_library('tree-sitter-' + name, source / 'parser.c', source / 'scanner.c',
    include_directories: source,
    c_args: foreign,
  )
endforeach

tree_sitter = declare_dependency(link_with: parsers, include_directories: runtime_includes)
