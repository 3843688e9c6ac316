sources += files(
  'hints.c',
  'listen.c',
  'monitor.c',
  'observe.c',
  'remote.c',
  'serve.c',
  'serve_skills.c',
  'skill.c',
  'token_channel.c',
)
