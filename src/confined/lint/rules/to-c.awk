# Prints words.txt as calls of WORD_LIST(), and rows.txt as calls of ROW(), for C to include.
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

/^#/ || !NF { next }
FILENAME ~ /words\.txt$/ { print "WORD_LIST(" quoted($1) ", " quoted(after(1)) ")"; next }
/^ / { part[$1] = after(1); next }
{
    end_row()
    row = quoted($1) ", " quoted($2) ", " weight($3) ", " weight($4) ", " quoted(after(4))
}
END { end_row() }
