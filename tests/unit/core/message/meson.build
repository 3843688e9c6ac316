unit_sources += files(
  'config.c',
  'msg.c',
  'suggestion.c',
  'watch.c',
)
