# Prints words.txt as calls of WORD_LIST(), rows.txt as calls of ROW() and cues.txt as calls of CUE(),
# for C to include. The includer defines the one that it wants.
function quoted(text) {
    gsub(/"/, "\\\"", text)
    return "\"" text "\""
}

# The line, less its first `count` fields.
function after(count,    text) {
    text = $0
    while (count--)
        sub(/^ *[^ ]+ */, "", text)
    return text
}

function weight(text) {
    return text == "-" ? "ROW_UNUSED" : text
}

function end_row() {
    if (row)
        print "ROW(" row ", " quoted(part["why"]) ", " quoted(part["hit"]) ", " quoted(part["miss"]) ")"
    part["why"] = part["hit"] = part["miss"] = ""
}

BEGIN {
    split("WORD_LIST ROW CUE", macros)
    for (i = 1; i <= 3; i++)
        print "#ifndef " macros[i] "\n#define " macros[i] "(...)\n#endif"
}
/^#/ || !NF { next }
FILENAME ~ /words\.txt$/ { print "WORD_LIST(" quoted($1) ", " quoted(after(1)) ")"; next }
FILENAME ~ /cues\.txt$/ { print "CUE(" quoted($1) ", " $2 ")"; next }
/^ / { part[$1] = after(1); next }
{
    end_row()
    row = quoted($1) ", " quoted($2) ", " weight($3) ", " weight($4) ", " quoted(after(4))
}
END {
    end_row()
    for (i = 1; i <= 3; i++)
        print "#undef " macros[i]
}
