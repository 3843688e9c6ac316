sources += files(
  'accept.c',
  'denied.c',
  'places.c',
  'stops.c',
  'store.c',
  'subject_data.c',
  'walk.c',
)
