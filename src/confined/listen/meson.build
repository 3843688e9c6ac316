sources += files(
  'admission.c',
  'answers.c',
  'connection.c',
  'gateways.c',
  'inbound.c',
  'listener.c',
  'requests.c',
)
