sources += files(
  'client_hello.c',
  'connections.c',
  'dial.c',
  'dns.c',
  'egress.c',
  'lookups.c',
  'pump.c',
  'reporter.c',
  'routes.c',
)
