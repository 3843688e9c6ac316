sources += files(
  'accept.c',
  'history.c',
  'pending.c',
  'places.c',
  'store.c',
  'subject_data.c',
  'walk.c',
)
