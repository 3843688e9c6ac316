#include "unit.h"

#include "core/source/container.h"

#define HASH "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static struct source source_of(const char *line)
{
    struct strv command = { 0 };
    struct source source = { 0 };
    for (struct str rest = str_of(line), word; str_next(&rest, ' ', &word);)
        strv_add(arena, &command, str_dup(arena, word));
    assert_int_equal(source_set_words(arena, &source, command, &err), 0);
    return source;
}

/* The image in full, or why there is none. */
static const char *image_of(const char *words)
{
    struct source source = source_of(str_format(arena, "docker run %s", words));
    if (source.kind != SOURCE_IMAGE)
        return source.obstacle;
    return requirement_text(arena, source.kind, source.runner.requirements.at, NULL);
}

static void assert_left(const char *words, const char *why)
{
    assert_non_null(strstr(image_of(words), why));
}

static const char *volume_of(const char *flag)
{
    struct source source = source_of(str_format(arena, "podman run %s a", flag));
    const struct volume *volume = source.runner.container->volumes.at;
    const char *const kinds[] = { "bind", "named", "scratch" };
    return str_format(arena, "%s %s>%s%s", kinds[volume->kind], volume->source, volume->target,
                      volume->is_read_only ? " ro" : "");
}

TEST(an_image_is_named_in_full)
{
    assert_string_equal(image_of("node"), "docker.io/library/node:latest");
    assert_string_equal(image_of("index.docker.io/mcp/git:1.2"), "docker.io/mcp/git:1.2");
    assert_string_equal(image_of("localhost:5000/a/b"), "localhost:5000/a/b:latest");
    assert_string_equal(image_of("Reg.example/a:1@" HASH), "reg.example/a@" HASH);
    assert_left("localhost/mine", "only in this machine's engine");
    assert_left("a:${TAG}", "a variable chooses");
    for (const char *const *bad = WORDS("A", "a/", "a//b", "a/../b", "a:", "a@sha256:1", "*.b/a");
         *bad; bad++)
        assert_left(*bad, "an image is named as");
}

TEST(usual_flags_are_passed_over_and_others_are_named)
{
    assert_string_equal(image_of("-it --rm --init --pull=always --name b -u 1:1 --network host "
                                 "--add-host=host.docker.internal:host-gateway -p 127.0.0.1:80:80 "
                                 "--platform linux/amd64 -eA=1 a/b --privileged"),
                        "docker.io/a/b:latest");
    assert_left("--privileged a", "`--privileged` cannot be honoured");
    assert_left("-id a", "`-id` cannot be honoured");
    assert_left("-p 81:80 a", "only under its own number");
    assert_left("--network app_default a", "other containers' networks");
    assert_left("--pull never a", "not from this machine's engine");
    assert_left("-v /var/run/docker.sock:/s a", "the engine's socket");
    assert_left("-v a/b:/c a", "must be a name");
    assert_left("-v /a:b a", "absolute path");
    assert_left("node npx -y a", "fetch code at each start");
    assert_left("-i", "names no image");
    assert_left("-e", "`-e` cannot be honoured");
}

TEST(volumes_are_read_in_each_spelling)
{
    assert_string_equal(volume_of("-v ${DIR:-.}:/app:ro,z"), "bind ${DIR:-.}>/app ro");
    assert_string_equal(volume_of("--volume=data:/data"), "named data>/data");
    assert_string_equal(volume_of("-v /cache"), "scratch >/cache");
    assert_string_equal(volume_of("--tmpfs /t:size=1m"), "scratch >/t");
    assert_string_equal(volume_of("--mount type=bind,src=/a,dst=/b,readonly"), "bind /a>/b ro");
    assert_string_equal(volume_of("--mount source=a,target=/b,ro=false"), "named a>/b");
}

TEST(an_update_rewrites_only_the_images_version)
{
    struct source source = source_of("docker container run -i h:1/a:2@" HASH " b:2");
    assert_int_equal(image_set_version(arena, &source, "3", &err), 0);
    assert_string_equal(source_line(arena, &source), "docker container run -i h:1/a:3 b:2");
    assert_int_equal(image_set_version(arena, &source, "3/b", &err), -1);
}
