sources += files(
  'address.c',
  'proxy.c',
  'url.c',
)
