unit_sources = files('samples.c', 'unit.c')
foreach folder : [
  'app/clients',
  'base',
  'base/json',
  'base/url',
  'confined/egress',
  'confined/gateway',
  'confined/lint',
  'confined/remote',
  'confined/scan',
  'confined/shell',
  'confined/syntax',
  'core/gate',
  'core/interop',
  'core/mcp',
  'core/pin',
  'core/secret',
  'library',
  'trusted/evidence',
  'trusted/monitor',
  'trusted/policy',
  'trusted/sandbox',
  'trusted/source',
  'trusted/worker',
]
  subdir(folder)
endforeach
