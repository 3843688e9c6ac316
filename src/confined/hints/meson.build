sources += files('hints.c')
roles += 'hints'
