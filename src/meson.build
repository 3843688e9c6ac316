# docs/hacking.md says what each folder is for, and scripts/lint what it may call.
sources = files('confined/roles.c')
foreach folder : [
  'base', 'base/json', 'base/url',
  'core/secret', 'core/pin', 'core/client', 'core/interop', 'core/gate', 'core/mcp', 'core/message',
  'core/source', 'core/finding', 'core/evidence',
  'confined/lint', 'confined/syntax', 'confined/shell', 'confined/scan', 'confined/gateway', 'confined/left',
  'confined/egress', 'confined/tls', 'confined/listen', 'confined/remote', 'confined/received',
  'trusted/state', 'trusted/policy', 'trusted/evidence', 'trusted/sandbox', 'trusted/worker',
  'trusted/launch', 'trusted/monitor', 'trusted/source', 'trusted/infer',
  'trusted/inspect', 'trusted/python',
  'app/review', 'app/clients', 'app/hook', 'app/check', 'app/doctor', 'app/report',
  'app/log', 'app/plugin', 'app/cli',
]
  subdir(folder)
endforeach

includes = include_directories('.')
core = declare_dependency(
  link_with: static_library('core', sources, include_directories: includes, dependencies: libraries),
  include_directories: includes,
  dependencies: libraries,
)

cli_sources = files('libraries.c', 'main.c')
