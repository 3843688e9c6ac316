sources += files('left.c')
