#include "core/mcp/skills.h"

#include "base/text.h"
#include "core/gate/methods.h"

#define LABEL "skill:"

bool skills_are_gated(const struct pin *pin)
{
    EACH(label, pin->settings.withheld)
        if (str_starts(str_of(*label), LABEL))
            return true;
    return catalog_count(&pin->words.catalog, ITEM_SKILL);
}

/* Whether `uri` is in the folder of the SKILL.md at `skill`. */
static bool lies_in(struct str uri, struct str skill)
{
    struct str folder = str_head(skill, skill.len - after_last(skill, '/').len);
    return folder.len && ascii_same(str_head(uri, folder.len), folder);
}

/* Whether an entry that is shown lists the file: with `digest`, or with any if that is NULL. */
static bool is_listed(const struct pin *pin, struct str uri, const char *digest)
{
    EACH(item, pin->words.catalog) {
        if (item->kind != ITEM_SKILL || item->quarantined || !lies_in(uri, item->name) ||
            settings_bare(&pin->settings, ITEM_SKILL, item->name))
            continue;
        JSON_EACH(file, json_get(item->definition, "resources"))
            if (str_equal(json_string(json_get(file, "uri")), uri) &&
                (!digest || str_is(json_string(json_get(file, "digest")), digest)))
                return true;
    }
    return false;
}

enum skill_file_verdict skill_file_judge(const struct pin *pin, struct str uri)
{
    EACH(label, pin->settings.withheld)
        if (str_starts(str_of(*label), LABEL) && lies_in(uri, str_of(*label + strlen(LABEL))))
            return SKILL_FILE_UNAPPROVED;
    if (!skills_are_gated(pin) || pin->settings.dev_until)
        return SKILL_FILE_OF_NO_SKILL;
    if (is_listed(pin, uri, NULL))
        return SKILL_FILE_LISTED;
    EACH(item, pin->words.catalog)
        if (item->kind == ITEM_SKILL && lies_in(uri, item->name))
            return SKILL_FILE_UNAPPROVED;
    return ascii_same(str_until(str_trim(uri), ":"), STR("skill")) ? SKILL_FILE_UNAPPROVED
                                                                   : SKILL_FILE_OF_NO_SKILL;
}

bool skill_file_matches(const struct pin *pin, struct str uri, const struct json *contents)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct json *body = NULL;
    if (!json_is(contents, JSON_ARRAY) || json_count(contents) != 1)
        return false;

    /* With a second body, a client might read the one that was not hashed. */
    JSON_EACH(member, json_first(contents)) {
        if (!could_be_read_as(member->key, "text") && !could_be_read_as(member->key, "blob"))
            continue;
        if (body)
            return false;
        body = member;
    }
    struct str bytes = json_string(body);
    if (!json_is(body, JSON_STRING) ||
        (could_be_read_as(body->key, "blob") && !base64_decode(&scratch, bytes, &bytes)))
        return false;
    struct hash hash = sha256_of(bytes);
    return is_listed(pin, uri, str_format(&scratch, "sha256:%s", hash.hex));
}
