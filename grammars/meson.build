# tree-sitter and its grammars, as the C sources in the npm packages of package-lock.json. A release
# tarball holds them. Nothing here fetches them.
fs = import('fs')
remedy = 'Run `scripts/setup grammars`, which fetches them with npm, or build from a release tarball.'
stamp = 'node_modules/.installed-from'
if not fs.is_dir('node_modules/tree-sitter-bash')
  error('The grammars are not in grammars/node_modules.', remedy)
elif fs.exists(stamp) and fs.hash(stamp, 'sha256') != fs.hash('package-lock.json', 'sha256')
  error('The grammars are not those of grammars/package-lock.json.', remedy)
endif

# This is other people's code, and mostly tables.
foreign = ['-w', '-fno-sanitize=all', '-g0', '-fvisibility=hidden']

if get_option('system_tree_sitter')
  runtime = dependency('tree-sitter')

  # A runtime refuses a grammar of an ABI that it does not know, but only once it is asked to parse.
  api = {'prefix': '#include <tree_sitter/api.h>', 'dependencies': runtime}
  oldest = cc.get_define('TREE_SITTER_MIN_COMPATIBLE_LANGUAGE_VERSION', kwargs: api).to_int()
  newest = cc.get_define('TREE_SITTER_LANGUAGE_VERSION', kwargs: api).to_int()
  if oldest > 14 or newest < 15
    error(f'The tree-sitter of this system loads grammars of ABI @oldest@ to @newest@, and ours are of',
      '14 and 15. Install tree-sitter 0.25 or 0.26, or leave out -Dsystem_tree_sitter.')
  endif
else
  lib = 'node_modules/tree-sitter/vendor/tree-sitter/lib'
  headers = include_directories(lib / 'include', is_system: true)
  runtime = declare_dependency(
    link_with: static_library('tree-sitter', lib / 'src/lib.c',
      include_directories: [headers, lib / 'src'],
      c_args: foreign + '-DNDEBUG',
    ),
    include_directories: headers,
  )
endif

parsers = []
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

tree_sitter = declare_dependency(link_with: parsers, dependencies: runtime)
