unit_sources += files(
  'chain.c',
)
