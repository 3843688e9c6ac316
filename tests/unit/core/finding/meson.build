unit_sources += files('messages.c')
