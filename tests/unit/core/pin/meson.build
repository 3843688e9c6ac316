unit_sources += files(
  'bare.c',
  'catalog.c',
  'compare.c',
  'digest.c',
  'grants.c',
  'guarded_hosts.c',
  'hidden.c',
  'limits.c',
  'pin.c',
  'portable.c',
  'schema.c',
  'widening.c',
)
