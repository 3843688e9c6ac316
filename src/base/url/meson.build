sources += files(
  'address.c',
  'endpoint.c',
  'host.c',
  'url.c',
)
