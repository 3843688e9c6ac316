# Turns each row of a file of rules into the initialiser of a struct definition.
/^#/d
s/^\([^ ][^ ]*\)  *\(.*\)$/{ "\1", "\2" },/
