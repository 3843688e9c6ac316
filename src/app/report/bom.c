#include "app/report/bom.h"

#include "base/hashmap.h"
#include "base/text.h"
#include "base/units.h"
#include "core/source/purl.h"

/* As locks spell a hash: npm's in base64 after a dash, and the others in hex after a colon. */
static const struct {
    const char *prefix, *name;
    size_t bytes;
} algorithms[] = {
    { "sha1", "SHA-1", 20 },
    { "sha256", "SHA-256", 32 },
    { "sha384", "SHA-384", 48 },
    { "sha512", "SHA-512", 64 },
};

static void put_hash(struct json_writer *w, const char *algorithm, struct str hex)
{
    json_open(w, NULL, '{');
    json_put_text(w, "alg", algorithm);
    json_put_str(w, "content", hex);
    json_close(w, '}');
}

/* A pin may be anyone's. What is no hash is left out, since it would make the bill invalid. */
static void put_integrity(struct json_writer *w, const char *integrity)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str prefix = str_until(str_of(integrity), "-:");
    struct str hex = str_from(str_of(integrity), prefix.len + 1);
    struct str bytes;
    if (integrity[prefix.len] == '-' && base64_decode(&scratch, hex, &bytes)) {
        struct buf digits = { .arena = &scratch };
        for (size_t i = 0; i < bytes.len; i++)
            buf_printf(&digits, "%02x", (unsigned char)bytes.ptr[i]);
        hex = buf_str(&digits);
    }
    for (size_t i = 0; i < COUNT_OF(algorithms); i++)
        if (str_is(prefix, algorithms[i].prefix) && hex.len == 2 * algorithms[i].bytes &&
            str_only(hex, HEX_DIGITS))
            put_hash(w, algorithms[i].name, hex);
}

/* Writes nothing for a NULL value. */
static void put_property(struct json_writer *w, const char *name, const char *value)
{
    if (!value)
        return;
    json_open(w, NULL, '{');
    json_put_text(w, "name", name);
    json_put_text(w, "value", value);
    json_close(w, '}');
}

static void write_package(struct json_writer *w, const struct holding *holding,
                          const struct package *package, const char *reference)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *purl = package_purl(&scratch, package);
    struct str name = str_of(package->name);
    json_open(w, NULL, '{');
    json_put_text(w, "type", package->kind == PACKAGE_IMAGE ? "container" : "library");
    json_put_text(w, "bom-ref", reference);
    if (package->kind == PACKAGE_NPM && str_starts(name, "@")) {
        struct str scope;
        str_next(&name, '/', &scope);
        json_put_str(w, "group", scope);
    }
    json_put_str(w, "name", name);
    json_put_text(w, "version", package->version);
    if (purl)
        json_put_text(w, "purl", purl);
    json_open(w, "hashes", '[');
    EACH(integrity, package->integrity)
        put_integrity(w, *integrity);
    if (package->kind == PACKAGE_IMAGE)
        put_integrity(w, package->version);
    json_close(w, ']');
    json_open(w, "properties", '[');
    put_property(w, "pinlatch:subject", holding->name);
    put_property(w, "pinlatch:project", holding->project);
    json_close(w, ']');
    json_close(w, '}');
}

static void put_tree(struct json_writer *w, const struct digest *tree)
{
    if (tree->state == DIGEST_KNOWN)
        put_hash(w, "SHA-256", str_of(tree->value.hex));
}

static void put_trees(struct json_writer *w, const struct pin *pin)
{
    EACH(root, pin->code.roots)
        put_tree(w, &root->tree);
    put_tree(w, &pin->code.frozen.tree);
    for (enum runtime runtime = 0; runtime < RUNTIMES; runtime++)
        put_tree(w, &pin->skill.packages[runtime].frozen.tree);
    EACH(server, pin->plugin.servers)
        put_tree(w, &(*server)->code.frozen.tree);
}

/* It has no purl, since that would have a scanner count the subject's own package twice. */
static void write_subject(struct json_writer *w, const struct holding *holding,
                          const char *reference)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const struct pin *pin = holding->pin;
    struct package own;
    bool has_own = pin && pin_own_package(&scratch, pin, &own);
    json_open(w, NULL, '{');
    json_put_text(w, "type", "application");
    json_put_text(w, "bom-ref", reference);
    json_put_text(w, "name", holding->name);
    if (has_own)
        json_put_text(w, "version", own.version);
    json_open(w, "hashes", '[');
    if (pin)
        put_trees(w, pin);
    json_close(w, ']');
    json_open(w, "properties", '[');
    put_property(w, "pinlatch:state", holding->state);
    put_property(w, "pinlatch:project", holding->project);
    put_property(w, "pinlatch:kind", pin ? subject_kind_name(pin->kind) : NULL);
    put_property(w, "pinlatch:package", has_own ? package_text(&scratch, &own) : NULL);
    put_property(w, "pinlatch:url", pin ? pin->source.url : NULL);
    put_property(w, "pinlatch:pin", pin ? holding->digest.value.hex : NULL);
    put_property(w, "pinlatch:last_used", holding->last_used);
    put_property(w, "pinlatch:revoked", holding->revoked);
    put_property(w, "pinlatch:error", holding->error);
    json_close(w, ']');
    json_close(w, '}');
}

/* Writes the subject and its packages. Returns their references, the subject's first. A release
 * that is installed in several places is written once, unless its bytes differ. */
static struct strv write_holding(struct json_writer *w, const struct holding *holding,
                                 size_t number, enum package_kind kind)
{
    struct arena *arena = w->out.arena;
    package_list packages = holding->pin ? pin_packages(arena, holding->pin) : (package_list){ 0 };
    struct hashmap written = { .arena = arena };
    struct strv references = { 0 };
    strv_add(arena, &references, str_format(arena, "%zu", number));
    write_subject(w, holding, references.at[0]);
    EACH(package, packages) {
        const char *key =
            str_format(arena, "%s %s %s", package_text(arena, package), str_of(package->folder).ptr,
                       package->integrity.len ? package->integrity.at[0] : "");
        if ((kind != PACKAGE_KINDS && package->kind != kind) ||
            (*hashmap_at(&written, str_of(key)))++)
            continue;
        strv_add(arena, &references, str_format(arena, "%zu.%zu", number, references.len));
        write_package(w, holding, package, references.at[references.len - 1]);
    }
    return references;
}

static void write_metadata(struct json_writer *w, const struct holdings *holdings)
{
    json_open(w, "metadata", '{');
    json_put_text(w, "timestamp", clock_timestamp().text);
    json_open(w, "tools", '{');
    json_open(w, "components", '[');
    json_open(w, NULL, '{');
    json_put_text(w, "type", "application");
    json_put_text(w, "name", "pinlatch");
    json_put_text(w, "version", PINLATCH_VERSION);
    json_close(w, '}');
    json_close(w, ']');
    json_close(w, '}');
    json_open(w, "component", '{');
    json_put_text(w, "type", "device");
    json_put_text(w, "bom-ref", "host");
    json_put_text(w, "name", holdings->host);
    json_close(w, '}');
    json_open(w, "properties", '[');
    put_property(w, "pinlatch:user", holdings->user);
    put_property(w, "pinlatch:host", holdings->host);
    json_close(w, ']');
    json_close(w, '}');
}

/* The first of `references` depends on the rest. */
static void write_dependencies(struct json_writer *w, const struct strv *references)
{
    json_open(w, NULL, '{');
    json_put_text(w, "ref", references->at[0]);
    json_put_list(w, "dependsOn", &(struct strv){ references->at + 1, references->len - 1, 0 });
    json_close(w, '}');
}

void bom_write(struct json_writer *w, const struct holdings *holdings, enum package_kind kind)
{
    struct arena *arena = w->out.arena;
    VEC(struct strv) graph = { 0 };
    struct strv host = { 0 };
    strv_add(arena, &host, "host");
    json_open(w, NULL, '{');
    json_put_text(w, "bomFormat", "CycloneDX");
    json_put_text(w, "specVersion", "1.6");
    json_put_int(w, "version", 1);
    write_metadata(w, holdings);
    json_open(w, "components", '[');
    EACH(holding, holdings->all) {
        struct strv references = write_holding(w, holding, host.len, kind);
        strv_add(arena, &host, references.at[0]);
        VEC_ADD(arena, &graph, references);
    }
    json_close(w, ']');
    json_open(w, "dependencies", '[');
    write_dependencies(w, &host);
    EACH(references, graph)
        write_dependencies(w, references);
    json_close(w, ']');
    json_close(w, '}');
}
