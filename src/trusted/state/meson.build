sources += files(
  'accept.c',
  'places.c',
  'store.c',
  'subject_data.c',
  'walk.c',
)
