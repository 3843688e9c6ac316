unit_sources += files(
  'client_hello.c',
  'dial.c',
  'dns.c',
  'egress.c',
  'hellos.c',
  'proxy.c',
  'reporter.c',
  'routes.c',
  'world.c',
)
