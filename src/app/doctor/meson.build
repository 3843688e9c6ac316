sources += files(
  'doctor.c',
  'trials.c',
)
