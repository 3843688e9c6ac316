unit_sources += files('inspector.c')
