sources += files(
  'doctor.c',
  'report.c',
  'trials.c',
)
