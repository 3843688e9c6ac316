sources += files(
  'client_hello.c',
  'connections.c',
  'dial.c',
  'dns.c',
  'egress.c',
  'lookups.c',
  'network.c',
  'proxy.c',
  'pump.c',
  'reporter.c',
  'routes.c',
)
