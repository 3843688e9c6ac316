unit_sources += files(
  'bridge.c',
  'container.c',
  'package.c',
  'recipe.c',
  'repository.c',
  'rollback.c',
  'source.c',
  'uvx.c',
  'version.c',
)
