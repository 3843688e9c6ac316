#include "core/mcp/sniff.h"

static void start_value(struct sniff *s)
{
    struct str key = { s->key, s->key_len };
    s->in_value = true;
    s->in_id = str_is(key, "id") && !s->id_len;
    s->has_method |= str_is(key, "method");
    s->has_outcome |= str_is(key, "result") || str_is(key, "error");
}

static void take_structure(struct sniff *s, char c)
{
    if (c == '"' && s->depth)
        s->in_string = true;
    else if (c == '{' || (c == '[' && s->depth))
        s->depth++;
    else if ((c == '}' || c == ']') && s->depth)
        s->depth--;

    if (!s->depth || (s->depth == 1 && c == ',')) {
        s->in_value = s->in_id = false;
        s->key_len = 0;
    }
}

void sniff_add(struct sniff *s, struct str text)
{
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (s->in_string) {
            s->in_string = s->escaped || c != '"';
            s->escaped = !s->escaped && c == '\\';
            if (s->in_string && !s->in_value && s->key_len < sizeof(s->key))
                s->key[s->key_len++] = c;
        } else if (c == ':' && s->depth == 1 && !s->in_value) {
            start_value(s);
            continue;
        } else {
            take_structure(s, c);
        }
        if (s->in_id && s->id_len < sizeof(s->id))
            s->id[s->id_len++] = c;
    }
}
