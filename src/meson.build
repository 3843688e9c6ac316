core_sources = files(run_command(sources, 'src', 'cli', 'library', check: true).stdout().split())

includes = include_directories('.')
core = declare_dependency(
  link_with: static_library('core', core_sources, include_directories: includes, dependencies: libraries),
  include_directories: includes,
  dependencies: libraries,
)

cli_sources = files(run_command(sources, 'src/cli', check: true).stdout().split())
