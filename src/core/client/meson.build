sources += files('config.c',
  'table.c', )
