#include "confined/shell/programs.h"

#include "base/path.h"

#define CALLS_MAX 64

const struct wrapper wrappers[] = {
    { .names = "builtin nohup setsid chronic unbuffer busybox" },
    { "command", .inert = "-v -V" },
    { "exec", .options = "-a" },
    { "time", .options = "-f -o --format --output" },
    { "env", "-u -C --unset --chdir", .folder = "-C --chdir" },
    { "sudo doas", "-a -C -c -D -g -p -R -r -T -t -U -u --chdir --group --prompt --user",
      .folder = "-D --chdir" },
    { "nice ionice", .options = "-c -n --adjustment --class --classdata" },
    { "stdbuf", .options = "-i -o -e --input --output --error" },
    { "timeout gtimeout", "-s -k --signal --kill-after", .operands = 1 },
    { "taskset", .operands = 1 },
    { "flock", "-c -E -w --command --conflict-exit-code --timeout --wait", .operands = 1,
      .code = "-c --command" },
    { "su script", "-c --command", .operands = SIZE_MAX, .code = "-c --command" },
    { "xargs",
      .options =
          "-a -d -E -e? -I -i? -L -l? -n -P -s --arg-file --delimiter --max-args --max-procs" },
    { "watch", .options = "-d? -n -q --interval" },
    { "strace", .options = "-a -b -E -e -I -O -o -P -p -S -s -U -u -X" },
    { "xvfb-run", .options = "-e -f -n -p -s -w --server-args --server-num" },
    { "npx pnpx bunx uvx", .options = "-p --package --from --python --with" },
    { "npm pnpm yarn bundle", "-p --filter --package", .verbs = "exec dlx" },
    { "uv poetry pipenv pdm hatch pipx rye conda mamba micromamba pixi coverage",
      "-C -f -n -p -w --cwd --directory --env-file --extra --group --index --name --package --pre? "
      "--prefix --project --python --spec --with --with-requirements",
      .verbs = "run", .folder = "--cwd --directory" },
    { 0 },
};

#define NODE_OPTIONS "-e -r --env-file --eval --import --loader --print? --require"
#define NODE_CODE "-e -p --eval --print eval"
#define PERL_OPTIONS "-C? -D? -E -e -F? -I -i? -M? -m? -x?"
#define RUBY_OPTIONS "-C -E -e -F? -I -i? -r -X -x? --disable --enable --encoding"

const struct interpreter interpreters[] = {
    { "sh bash dash zsh ksh source .", "-o+ -O+ --rcfile", CODE_SHELL, "-c", "-n" },
    { "python pypy py", "-c -m -W -X", CODE_PYTHON, "-c", NULL },
    { "node nodejs bun", NODE_OPTIONS, CODE_JAVASCRIPT, NODE_CODE, "-c --check" },
    { "deno tsx ts-node", NODE_OPTIONS, CODE_TYPESCRIPT, NODE_CODE, "--check check fmt lint" },
    { "perl", PERL_OPTIONS, CODE_UNREAD, "-e -E", "-c" },
    { "ruby", RUBY_OPTIONS, CODE_UNREAD, "-e", "-c" },
    { "php", "-d -r", CODE_UNREAD, "-r", "-l" },
    { "Rscript lua", "-e -l", CODE_UNREAD, "-e", NULL },
    /* -NonInteractive is -N with a value, so that its c is no -c. */
    { "pwsh", "-Command -ExecutionPolicy -N? -n?", CODE_UNREAD, "-c -Command", NULL },
    { 0 },
};

#define FILTER .capabilities = FILES, .is_incidental = true, .is_filter = true

const struct known_program programs[] = {
    { "curl wget http https xh aria2c lynx w3m nc ncat netcat socat telnet ssh scp sftp "
      "ssh-keyscan ssh-copy-id sshpass ftp lftp ping traceroute mtr dig nslookup host whois nmap "
      "grpcurl websocat sendmail yt-dlp youtube-dl rclone ngrok cloudflared lighthouse "
      "agent-browser http.server psql pg_dump pg_restore pg_isready mysql mysqldump mongosh "
      "redis-cli sqlcmd snowsql",
      .capabilities = NETWORK },
    { "openssl", .capabilities = NETWORK, .only = "s_client s_server" },
    { "git", .capabilities = NETWORK,
      .only = "clone fetch pull push ls-remote send-email remote+update remote+show remote+prune "
              "submodule+add submodule+update lfs+fetch lfs+pull lfs+push" },
    { "svn hg", .capabilities = NETWORK, .only = "checkout co clone pull push update commit" },

    /* Clouds and services. */
    { "gh glab aws az azd azcopy gcloud gsutil bq oci doctl kubectl oc eksctl helm argocd flux "
      "terraform tofu pulumi ansible ansible-playbook vault vercel netlify wrangler firebase "
      "heroku fly flyctl railway supabase stripe sentry-cli databricks huggingface-cli hf kaggle "
      "claude codex gemini copilot ollama skopeo crane trivy snyk",
      .capabilities = NETWORK,
      .except = "config completion fmt validate template lint kustomize bicep+build" },
    { "docker podman docker-compose", .capabilities = NETWORK,
      .only = "pull push login build buildx run search up compose+up compose+pull compose+build" },

    /* Package managers. */
    { "npx pnpx bunx uvx pipx corepack rustup mvn gradle", .capabilities = NETWORK },
    { "pip npm pnpm yarn poetry pipenv pdm conda mamba micromamba gem bundle composer apt apt-get "
      "dnf yum apk pacman zypper brew snap choco winget nuget",
      .capabilities = NETWORK,
      .except = "run run-script start test build lint exec list ls show freeze check config root "
                "prefix bin init pack env activate uninstall remove" },
    { "uv", .capabilities = NETWORK,
      .only = "add sync lock tool pip+install pip+sync pip+compile python+install" },
    { "bun deno cargo go dotnet playwright", .capabilities = NETWORK,
      .only = "install i add x get fetch update restore publish mod+download mod+tidy "
              "tool+install" },

    { "cat cp mv rm rmdir mkdir mktemp touch ln ls find chmod chown tee dd stat install rsync tar "
      "zip unzip gzip gunzip du diff cmp file shred truncate",
      .capabilities = FILES },
    { "git", .capabilities = FILES, .is_incidental = true, .except = "ls-remote check-ref-format" },
    { "make tree pandoc ffmpeg ffprobe magick convert identify pdftotext pdftoppm pdfinfo qpdf "
      "soffice libreoffice tesseract exiftool",
      .capabilities = FILES, .is_incidental = true },
    { "printenv", .capabilities = ENV },
    { "eval", .capabilities = DYNAMIC },

    /* Filters. The row of yq serves both programs of that name. */
    { "jq", "--arg++ --argjson++ --indent", FILTER, .has_script = true,
      .reading = "-f --from-file --slurpfile --rawfile" },
    { "yq", "-I -o -p -w --arg++ --argjson++ --indent --in-place? --inplace?", FILTER,
      .has_script = true, .reading = "-f --from-file --slurpfile --rawfile",
      .in_place = "-i --in-place --inplace" },
    { "grep egrep fgrep rg", "-A -B -C -e -m", FILTER, .has_script = true, .script = "-e",
      .reading = "-f -r -R" },
    { "sed", "-e -f -i? -l --expression --file --in-place?", FILTER, .has_script = true,
      .script = "-e --expression", .reading = "-f --file", .in_place = "-i --in-place" },
    { "awk gawk", "-E -e -F -f -i -l -v -W --assign --field-separator --file --include --source",
      FILTER, .has_script = true, .script = "-e --source", .reading = "-E -f -i --file --include",
      .in_place = "-i --include", .options_first = true },
    { "sort", "-k -o -S -T -t --output", FILTER, .reading = "-o -T --output",
      .into = "-o --output" },
    { "head tail", "-c -n -1? -2? -3? -4? -5? -6? -7? -8? -9?", FILTER }, /* as in tail -1c */
    { "cut paste", "-b -c -d -f", FILTER },
    { "base64 shasum", "-a -w", FILTER },
    { "wc uniq tac comm md5sum sha1sum sha256sum", FILTER },

    /* The rest are only for the hook. */
    { "perl", PERL_OPTIONS, .in_place = "-i", .options_first = true },
    { "ruby", RUBY_OPTIONS, .in_place = "-i", .options_first = true },
    { "rm rmdir unlink shred trash", .removes = true },
    { "mv", "-S -t --suffix --target-directory", .writes = WRITES_LAST, .removes = true,
      .into = "-t --target-directory" },
    { "cp ln install", "-g -m -o -S -t --mode --suffix --target-directory", .writes = WRITES_LAST,
      .into = "-t --target-directory" },
    { "rsync",
      "-e -f --chmod --exclude --exclude-from --files-from --filter --include --include-from "
      "--link-dest --rsh",
      .writes = WRITES_LAST },
    { "tee sponge mkdir chmod chown ed ex vi vim nvim nano patch", "--reference",
      .writes = WRITES_ALL },
    { "touch truncate", "-d -r -s -t --reference", .writes = WRITES_ALL },
    { "curl", "-A -b -c -d -e -F -H -o -T -u -w -X -x --output", .into = "-o --output" },
    { "wget", "-O -P --directory-prefix --output-document",
      .into = "-O -P --directory-prefix --output-document" },
    { "unzip", "-d", .into = "-d" },
    { "dd", .into = "of" },
    { 0 },
};

const struct wrapper *wrapper_find(struct str name)
{
    for (const struct wrapper *row = wrappers; row->names; row++)
        if (word_in(name, row->names))
            return row;
    return NULL;
}

const struct interpreter *interpreter_find(struct str name)
{
    for (const struct interpreter *row = interpreters; row->names; row++)
        if (word_in(name, row->names))
            return row;
    return NULL;
}

struct str program_name(struct str path)
{
    struct str name = after_last(path, '/');
    if (str_ends(name, ".exe") || str_ends(name, ".cmd"))
        name.len -= 4;
    struct str stem = name;
    while (stem.len && strchr(DIGITS ".", stem.ptr[stem.len - 1]))
        stem.len--;
    /* The digits of base64 or host1 are no version. */
    if (stem.len < name.len &&
        (interpreter_find(stem) || word_in(stem, "pip yq gawk vim pinlatch")))
        return stem;
    return name;
}

struct interpreted interpreter_read(const struct interpreter *interpreter, word_list words)
{
    struct argument_reader args = { words_from(words, 1), .options = interpreter->options };
    struct interpreted out = { .from = FROM_FILE };
    enum code_syntax language = interpreter->language;
    bool has_verbs = language == CODE_JAVASCRIPT || language == CODE_TYPESCRIPT;
    while (argument_next(&args)) {
        struct str word = word_at(args.from, 0);
        if (word_in(word, "--version --help") ||
            (interpreter->checks && word_in(word, interpreter->checks)))
            out.only_checks = true;
        if (language == CODE_PYTHON && option_is(&args, "-m")) {
            out.from = FROM_MODULE;
            break;
        }
        if (option_is(&args, interpreter->code) || word_in(word, interpreter->code)) {
            out.from = FROM_WORD;
            if (args.option.len && args.value.ptr)
                break;
        } else if (language == CODE_SHELL && option_is(&args, "-s") && out.from == FROM_FILE) {
            out.from = FROM_STDIN;
        } else if (!args.option.len && !(has_verbs && str_is(word, "run"))) {
            break;
        }
    }
    out.what = args.value;
    out.arguments = args.rest;
    if (!out.what.ptr || word_in(out.what, "- /dev/stdin"))
        out.from = FROM_STDIN;
    else if (out.from == FROM_STDIN)
        out.arguments = args.from;
    return out;
}

/* `program` has spaces between its words. */
static word_list command_line(struct arena *arena, struct str program, word_list arguments)
{
    word_list words = { 0 };
    words_split(arena, &words, program, STR(""));
    words_append(arena, &words, arguments);
    return words;
}

static void add_call(struct arena *arena, call_list *calls, struct program_call call,
                     word_list words)
{
    call.words = words;
    call.name = program_name(word_at(words, 0));
    if (words.len)
        VEC_ADD(arena, calls, call);
}

/* The words that a wrapper would run, if any. Changes `call` to the way that they are run. */
static word_list unwrap(struct arena *arena, const struct wrapper *wrapper,
                        struct program_call *call)
{
    struct argument_reader args = { words_from(call->words, 1), .options = wrapper->options };
    const char *verbs = wrapper->verbs;
    size_t operands = wrapper->operands;
    call->gets_more_words |= str_is(call->name, "xargs");
    while (argument_next(&args) && !option_is(&args, wrapper->inert)) {
        if (args.option.len) {
            struct shell_word value = { .text = args.value };
            if (value.text.ptr && option_is(&args, wrapper->code))
                return command_line(arena, STR("sh -c"), (word_list){ &value, 1, 0 });
            if (value.text.ptr && option_is(&args, wrapper->folder))
                call->cwd = path_from(arena, call->cwd, value.text.ptr);
        } else if (verbs) {
            if (!word_in(args.value, verbs))
                break;
            verbs = NULL;
        } else if (operands) {
            operands--;
        } else if (str_starts(args.value, "PYTHONPATH=")) {
            call->python_path = strchr(args.value.ptr, '=') + 1;
        } else if (!str_find(args.value, STR("=")) && !str_is(args.value, "-")) {
            /* `uv run x.py` needs no interpreter to be named. */
            if (wrapper->verbs && str_ends(args.value, ".py"))
                return command_line(arena, STR("python"), args.from);
            return args.from;
        }
    }
    return (word_list){ 0 };
}

/* `{}` is taken as the folder that the search starts from. */
static void add_calls_of_find(struct arena *arena, call_list *calls, struct program_call find)
{
    struct shell_word start = { .text = word_at(find.words, 1) };
    word_list inner = { 0 };
    bool within = false;
    if (!start.text.len || str_starts(start.text, "-"))
        start.text = STR(".");
    EACH(word, find.words) {
        if (!within) {
            within = word_in(word->text, "-exec -execdir");
        } else if (word_in(word->text, "; +")) {
            add_call(arena, calls, find, inner);
            inner = (word_list){ 0 };
            within = false;
        } else {
            VEC_ADD(arena, &inner, str_is(word->text, "{}") ? start : *word);
        }
    }
}

bool calls_list(struct arena *arena, struct program_call first, call_list *out)
{
    *out = (call_list){ 0 };
    add_call(arena, out, first, first.words);
    for (size_t i = 0; i < out->len && out->len <= CALLS_MAX; i++) {
        struct program_call call = out->at[i];
        const struct wrapper *wrapper = wrapper_find(call.name);
        const struct interpreter *interpreter = interpreter_find(call.name);
        if (wrapper) {
            word_list inner = unwrap(arena, wrapper, &call);
            add_call(arena, out, call, inner);
        } else if (interpreter) {
            struct interpreted code = interpreter_read(interpreter, call.words);
            if (code.from == FROM_MODULE)
                add_call(arena, out, call, command_line(arena, code.what, code.arguments));
        } else if (str_is(call.name, "find")) {
            add_calls_of_find(arena, out, call);
        }
    }
    return out->len <= CALLS_MAX;
}

struct str call_evaluates(struct arena *arena, const struct program_call *call)
{
    if (str_is(call->name, "eval"))
        return words_join(arena, words_from(call->words, 1));
    return str_is(call->name, "trap") ? word_at(call->words, 1) : (struct str){ 0 };
}
