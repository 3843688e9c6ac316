unit_sources += files(
  'bare.c',
  'catalog.c',
  'compare.c',
  'digest.c',
  'grants.c',
  'limits.c',
  'pin.c',
  'portable.c',
  'recipe.c',
  'source.c',
  'schema.c',
  'widening.c',
)
