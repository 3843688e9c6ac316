sources += files(
  'consent.c',
  'known.c',
  'listen.c',
  'monitor.c',
  'observe.c',
  'remarks.c',
  'remote.c',
  'serve.c',
  'serve_skills.c',
  'skill.c',
  'tickets.c',
  'token_channel.c',
)
