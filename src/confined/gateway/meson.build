sources += files(
  'gateway.c',
  'lines.c',
  'lister.c',
  'observer.c',
  'recheck.c',
  'relay.c',
  'requests.c',
  'results.c',
  'session.c',
  'skills.c',
)
