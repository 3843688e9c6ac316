sources += files(
  'client_hello.c',
  'dial.c',
  'dns.c',
  'egress.c',
  'reporter.c',
  'routes.c',
)
