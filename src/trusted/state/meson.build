sources += files(
  'accept.c',
  'collect.c',
  'denied.c',
  'places.c',
  'share.c',
  'stops.c',
  'store.c',
  'subject_data.c',
  'walk.c',
)
