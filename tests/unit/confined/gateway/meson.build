unit_sources += files(
  'gateway.c',
  'results.c',
)
