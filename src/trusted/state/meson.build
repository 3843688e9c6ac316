sources += files(
  'accept.c',
  'history.c',
  'home.c',
  'logins.c',
  'pending.c',
  'places.c',
  'store.c',
  'walk.c',
)
