sources += files(
  'consent.c',
  'listen.c',
  'monitor.c',
  'observe.c',
  'remarks.c',
  'remote.c',
  'serve.c',
  'serve_skills.c',
  'skill.c',
  'token_channel.c',
)
