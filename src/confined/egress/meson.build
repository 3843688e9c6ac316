sources += files(
  'client_hello.c',
  'dial.c',
  'dns.c',
  'egress.c',
  'publish.c',
  'relay.c',
  'reporter.c',
  'routes.c',
)
