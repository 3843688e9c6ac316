#!/bin/sh
# Prints each file of rules, NAME.txt, as a C array of struct definition, NAME_rows.
set -e
for file; do
    echo "static const struct definition $(basename "$file" .txt)_rows[] = {"
    sed -e '/^#/d' -e 's/^\([^ ][^ ]*\)  *\(.*\)$/{ "\1", "\2" },/' "$file"
    echo '{ 0 } };'
done
