unit_sources += files(
  'address.c',
  'host.c',
  'url.c',
)
