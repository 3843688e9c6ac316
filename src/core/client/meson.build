sources += files('table.c', )
