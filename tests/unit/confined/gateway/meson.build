unit_sources += files(
  'gateway.c',
)
