unit_sources += files(
  'credentials.c',
  'offer.c',
  'shown.c',
)
