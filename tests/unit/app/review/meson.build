unit_sources += files(
  'review.c',
)
