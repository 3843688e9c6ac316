sources += files(
  'accept.c',
  'pending.c',
  'places.c',
  'store.c',
  'subject_data.c',
  'walk.c',
)
