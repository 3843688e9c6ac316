#include "confined/shell/programs.h"

#include "confined/scan/rules.h"
#include "confined/syntax/languages.h"

#define INCIDENTAL CAPABILITY_BIT(CAPABILITIES) /* its work is not files as such */

/* A subcommand is the first operand, or the first two joined by a +. */
static const struct program {
    unsigned effects;
    const char *names;
    const char *only;   /* the subcommands that have the effects; NULL for all */
    const char *except; /* those that do not */
} programs[] = {
    { NETWORK, .names = "curl wget http https xh aria2c lynx w3m nc ncat netcat socat telnet ssh "
                        "scp sftp ssh-keyscan ssh-copy-id sshpass ftp lftp ping traceroute mtr dig "
                        "nslookup host whois nmap grpcurl websocat sendmail yt-dlp youtube-dl "
                        "rclone ngrok cloudflared lighthouse agent-browser" },
    { NETWORK, .names = "psql pg_dump pg_restore pg_isready mysql mysqldump mongosh redis-cli "
                        "sqlcmd snowsql" },
    { NETWORK, "openssl", .only = "s_client s_server" },
    { NETWORK, "git",
      .only = "clone fetch pull push ls-remote send-email remote+update remote+show remote+prune "
              "submodule+add submodule+update lfs+fetch lfs+pull lfs+push" },
    { NETWORK, "svn hg", .only = "checkout co clone pull push update commit" },

    /* Clouds and services. */
    { NETWORK,
      "gh glab aws az azd azcopy gcloud gsutil bq oci doctl kubectl oc eksctl helm argocd flux "
      "terraform tofu pulumi ansible ansible-playbook vault vercel netlify wrangler firebase "
      "heroku fly flyctl railway supabase stripe sentry-cli databricks huggingface-cli hf kaggle "
      "claude codex gemini copilot ollama skopeo crane trivy snyk",
      .except = "config completion fmt validate template lint kustomize bicep+build" },
    { NETWORK, "docker podman docker-compose",
      .only = "pull push login build buildx run search up compose+up compose+pull compose+build" },

    /* Package managers. */
    { NETWORK, .names = "npx pnpx bunx uvx pipx corepack rustup mvn gradle" },
    { NETWORK,
      "pip npm pnpm yarn poetry pipenv pdm conda mamba micromamba gem bundle composer apt apt-get "
      "dnf yum apk pacman zypper brew snap choco winget nuget",
      .except = "run run-script start test build lint exec list ls show freeze check config root "
                "prefix bin init pack env activate uninstall remove" },
    { NETWORK, "uv", .only = "add sync lock tool pip+install pip+sync pip+compile python+install" },
    { NETWORK, "bun deno cargo go dotnet playwright",
      .only = "install i add x get fetch update restore publish mod+download mod+tidy "
              "tool+install" },

    { FILES, .names = "cat cp mv rm rmdir mkdir mktemp touch ln ls find chmod chown tee dd stat "
                      "install rsync tar zip unzip gzip gunzip du diff cmp file shred truncate" },
    { FILES | INCIDENTAL, "git", .except = "ls-remote check-ref-format" },
    { FILES | INCIDENTAL,
      .names = "make tree pandoc ffmpeg ffprobe magick convert identify pdftotext pdftoppm pdfinfo "
               "qpdf soffice libreoffice tesseract exiftool" },
    { ENV, .names = "printenv" },
    { DYNAMIC, .names = "eval" },
};

/* These read stdin, unless they are given a file. `skip` counts the operands that come first, such
 * as a pattern, which any of the options in `instead` stands in for. `valued` take the next word,
 * `pairs` the next two, and with one of `reading` there is a file in any case. */
static const struct filter {
    const char *names, *valued, *pairs, *instead, *reading;
    size_t skip;
} filters[] = {
    { "jq yq", "--indent -o", "--arg --argjson", "", "-f --from-file --slurpfile --rawfile", 1 },
    { "grep egrep fgrep rg", "-A -B -C -m", "", "-e", "-f -r -R -rn -rl", 1 },
    { "sed", "", "", "-e", "-f", 1 },
    { "awk gawk", "-F -v", "", "", "-f", 1 },
    { "head tail", "-n -c", "", "", "", 0 },
    { "sort", "-k -t", "", "", "-o", 0 },
    { "cut paste", "-d -f -c -b", "", "", "", 0 },
    { "base64 shasum", "-a -w", "", "", "", 0 },
    { "wc uniq tac comm md5sum sha1sum sha256sum", "", "", "", "", 0 },
};

/* These run the command that follows their own options. */
static const char wrappers[] = "sudo doas env exec command builtin nohup nice time timeout "
                               "gtimeout xargs watch stdbuf setsid xvfb-run busybox";

/* Options whose value is the next word, which is then no operand. */
static const char valued_options[] = "-C -c -u -I -n -f --git-dir --work-tree --prefix --cwd "
                                     "--directory --project --python --filter";

static const struct interpreter {
    const char *names;
    const char *options; /* those that are followed by code */
    void (*scan)(const struct scanned_file *source);
} interpreters[] = {
    { "sh bash dash zsh ksh", "-c -lc -ec -xc -ic", shell_scan },
    { "python py", "-c", python_scan },
    { "node nodejs bun", "-e -p --eval --print", javascript_scan },
};

/* /usr/bin/python3.12 is python. */
static struct str plain_name(struct str path)
{
    struct str name = after_last(path, '/');
    if (str_ends(name, ".exe") || str_ends(name, ".cmd"))
        name.len -= 4;
    for (const char *const *stem = WORDS("python", "pip"); *stem; stem++)
        if (str_starts(name, *stem) && str_only(str_from(name, strlen(*stem)), DIGITS "."))
            return str_of(*stem);
    return name;
}

static struct words words_from(struct words words, size_t start)
{
    return start < words.len ? (struct words){ words.at + start, words.len - start, 0 }
                             : (struct words){ 0 };
}

static struct str word_at(struct words words, size_t index)
{
    return index < words.len ? words.at[index] : STR("");
}

/* The words from the first operand on. */
static struct words operands_of(struct words words)
{
    size_t i = 1;
    while (str_starts(word_at(words, i), "-"))
        i += word_in(word_at(words, i), valued_options) ? 2 : 1;
    return words_from(words, i);
}

static const struct program *find_program(struct str name)
{
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (word_in(name, programs[i].names))
            return &programs[i];
    return NULL;
}

static const struct interpreter *find_interpreter(struct str name)
{
    for (size_t i = 0; i < COUNT_OF(interpreters); i++)
        if (word_in(name, interpreters[i].names))
            return &interpreters[i];
    return NULL;
}

static bool has_subcommand(struct arena *arena, struct words operands, const char *list)
{
    const char *both = str_format(arena, "%.*s+%.*s", STR_ARG(word_at(operands, 0)),
                                  STR_ARG(word_at(operands_of(operands), 0)));
    return word_in(word_at(operands, 0), list) || word_in(str_of(both), list);
}

static void apply_row(const struct scanned_file *source, size_t line, struct words words,
                      const struct program *program)
{
    struct str name = plain_name(words.at[0]);
    struct words operands = operands_of(words);
    if (word_in(word_at(words, 1), "--version version --help help") ||
        (words.len == 2 && word_in(words.at[1], "-v -V -h")) ||
        (program->only && !has_subcommand(source->arena, operands, program->only)) ||
        (program->except && has_subcommand(source->arena, operands, program->except)))
        return;
    /* With no operand it copies stdin, or a here-document. */
    if (str_is(name, "cat") && !operands.len)
        return;
    if (program->only)
        name = str_of(
            str_format(source->arena, "%.*s %.*s", STR_ARG(name), STR_ARG(word_at(operands, 0))));
    rules_report(source, program->effects, line, name);
}

static bool is_given_file(const struct filter *filter, struct words words)
{
    size_t skip = filter->skip;
    size_t operands = 0;
    for (size_t i = 1; i < words.len && !word_in(words.at[i], "--args --jsonargs"); i++) {
        struct str word = words.at[i];
        if (word_in(word, filter->reading))
            return true;
        if (word_in(word, filter->instead))
            skip = 0;
        if (word_in(word, filter->valued) || word_in(word, filter->instead))
            i++;
        else if (word_in(word, filter->pairs))
            i += 2;
        else
            operands += !str_starts(word, "-") && !str_starts(word, "/dev/");
    }
    return operands > skip;
}

static void apply_tables(const struct scanned_file *source, size_t line, struct words words)
{
    struct str name = plain_name(words.at[0]);
    struct scanned_file incidental = *source;
    incidental.is_incidental = true;
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (word_in(name, programs[i].names))
            apply_row(programs[i].effects & INCIDENTAL ? &incidental : source, line, words,
                      &programs[i]);
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        if (word_in(name, filters[i].names) && is_given_file(&filters[i], words))
            source_see(&incidental, CAPABILITY_FILESYSTEM, line, name);
}

/* What a wrapper runs. `command -v` only looks for it. */
static struct words unwrapped(struct words words)
{
    for (;;) {
        struct str name = plain_name(word_at(words, 0));
        if (word_in(name, "uv poetry pipenv pdm conda") && str_is(word_at(words, 1), "run")) {
            words = operands_of(words_from(words, 1));
        } else if (str_is(name, "python") && str_is(word_at(words, 1), "-m")) {
            words = words_from(words, 2);
        } else if (word_in(name, wrappers) && !word_in(word_at(words, 1), "-v -V")) {
            words = str_is(name, "sudo") && str_is(word_at(words, 1), "-n") ? words_from(words, 2)
                                                                            : operands_of(words);
            if (str_ends(name, "timeout"))
                words = words_from(words, 1);
            while (str_find(word_at(words, 0), STR("=")))
                words = words_from(words, 1);
        } else {
            return words;
        }
    }
}

static bool is_remote(struct str word)
{
    const char *colon = str_find(word, STR(":"));
    return colon && !str_starts(word, "-") &&
           !str_find(str_head(word, (size_t)(colon - word.ptr)), STR("/"));
}

/* Effects that hang on an argument rather than on a subcommand. */
static void judge_arguments(const struct scanned_file *source, size_t line, struct words words)
{
    struct str name = plain_name(words.at[0]);
    const struct interpreter *interpreter = find_interpreter(name);
    if (str_is(name, "http.server"))
        source_see(source, CAPABILITY_NETWORK, line, name);
    for (size_t i = 1; i < words.len; i++) {
        struct str word = words.at[i];
        if ((str_is(name, "rsync") && is_remote(word)) ||
            (str_is(name, "uv") && str_starts(word, "--with")))
            source_see(source, CAPABILITY_NETWORK, line, name);
        if (interpreter && word_in(word, interpreter->options)) {
            if (str_is(word_at(words, i + 1), UNKNOWN_WORD))
                source_see(source, CAPABILITY_DYNAMIC, line, name);
            else
                source_scan_within(source, line, word_at(words, i + 1), interpreter->scan);
            return;
        }
        if (interpreter && !str_starts(word, "-"))
            return;
    }
}

void program_judge(const struct scanned_file *source, size_t line, struct words words)
{
    struct words inner = unwrapped(words);
    if (words.len && inner.at != words.at)
        judge_arguments(source, line, words);
    if (inner.len) {
        apply_tables(source, line, inner);
        judge_arguments(source, line, inner);
    }
}

/* Whether a table names the program. */
static bool program_is_known(struct str path)
{
    struct str name = plain_name(path);
    return find_program(name) || find_interpreter(name) || word_in(name, wrappers);
}

bool program_is_likely(struct words words)
{
    struct str first = word_at(words, 0), second = word_at(words, 1);
    /* These are far more often data than programs. */
    if (word_in(first, "http https host ftp ping"))
        return false;
    return second.len && program_is_known(first) && !str_is(second, "jq") &&
           (!program_is_known(second) || word_in(second, "install env exec") ||
            word_in(first, "sudo uv"));
}

void (*program_stdin_reader(struct words words))(const struct scanned_file *source)
{
    words = unwrapped(words);
    const struct interpreter *interpreter = find_interpreter(plain_name(word_at(words, 0)));
    for (size_t i = 1; interpreter && i < words.len && !word_in(words.at[i], "- -s"); i++)
        if (!str_starts(words.at[i], "-") || word_in(words.at[i], interpreter->options))
            return NULL;
    return interpreter ? interpreter->scan : NULL;
}
