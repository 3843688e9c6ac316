unit_sources += files(
  'offer.c',
)
