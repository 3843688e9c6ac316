sources += files(
  'address.c',
  'endpoint.c',
  'host.c',
  'proxy.c',
  'url.c',
)
