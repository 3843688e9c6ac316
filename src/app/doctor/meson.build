sources += files(
  'apparmor.c',
  'attempt.c',
  'doctor.c',
  'remedies.c',
  'report.c',
  'stage.c',
  'trials.c',
)
