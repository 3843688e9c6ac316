sources += files('inspector.c')
