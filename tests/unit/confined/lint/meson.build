unit_sources += files(
  'lint.c',
  'near_misses.c',
  'patterns.c',
  'patterns_skill.c',
  'support.c',
)
