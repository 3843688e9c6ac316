sources += files('hints.c')
