/* A record is the file releases/KEY.json. */
#include "trusted/state/releases.h"

#include "base/file.h"
#include "base/path.h"
#include "base/units.h"

/* The key has a package's hashes, since two registries may have different bytes under one name and
 * version. For an image, the digest is enough. */
static const char *record_path(struct arena *arena, const struct places *places,
                               const struct package *package)
{
    const char *key = package->kind == PACKAGE_IMAGE
                          ? package->version
                          : str_format(arena, "%s %s", package_text(arena, package),
                                       strv_join(arena, &package->integrity, " "));
    return str_format(arena, "%s/releases/%s.json", places->state, sha256_of(str_of(key)).hex);
}

struct release release_find(struct arena *arena, const struct places *places,
                            const struct package *package)
{
    struct release release = { 0 };
    struct json *record;
    struct error ignored;
    if (json_read_file(arena, record_path(arena, places, package), &record, &ignored) < 0 ||
        json_get_list(arena, record, "manifests", &release.manifests, &ignored) < 0)
        return (struct release){ 0 };
    if (!time_parse(json_string(json_get(record, "published")), &release.published))
        release.published = 0;
    release.deprecated = json_text(arena, json_get(record, "deprecated"));
    return release;
}

int release_record(const struct places *places, const struct package *package,
                   const struct release *release, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *path = record_path(&scratch, places, package);
    struct timestamp published = time_format(release->published);
    struct json_writer w = json_compact(&scratch);
    json_open(&w, NULL, '{');
    json_put_text(&w, "published", release->published ? published.text : NULL);
    json_put_text(&w, "deprecated", release->deprecated);
    json_put_list(&w, "manifests", &release->manifests);
    json_close(&w, '}');
    if (places_make(places, path_parent(&scratch, path), err) < 0)
        return -1;
    return file_replace(path, json_line(&w), 0600, err);
}
