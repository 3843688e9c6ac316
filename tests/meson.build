subdir('unit')

fuzz_sources = files(
  '../fuzz/bridge.c',
  '../fuzz/config.c',
  '../fuzz/dialogue.c',
  '../fuzz/documents.c',
  '../fuzz/egress.c',
  '../fuzz/fuzz.c',
  '../fuzz/gateway.c',
  '../fuzz/hook.c',
  '../fuzz/image.c',
  '../fuzz/json.c',
  '../fuzz/left.c',
  '../fuzz/linter.c',
  '../fuzz/listener.c',
  '../fuzz/loads.c',
  '../fuzz/log.c',
  '../fuzz/login.c',
  '../fuzz/npm.c',
  '../fuzz/observer.c',
  '../fuzz/pin.c',
  '../fuzz/programs.c',
  '../fuzz/project_files.c',
  '../fuzz/received.c',
  '../fuzz/records.c',
  '../fuzz/remote.c',
  '../fuzz/skill.c',
  '../fuzz/skills.c',
  '../fuzz/subjects.c',
  '../fuzz/tools.c',
  '../fuzz/watcher.c',
  '../fuzz/words.c',
)

# Always compiled, so that the linters see it; linked only into sanitized programs.
sanitizer_hook = static_library('sanitizer', 'sanitizer.c',
  c_args: '-DREPORTS_PATH="@0@"'.format(meson.current_build_dir() / 'sanitizer-reports'),
)
hooks = []
if get_option('b_sanitize') != 'none'
  hooks = [sanitizer_hook]
  executable('pinlatch', cli_sources, dependencies: core, link_whole: hooks)
endif

test('unit', executable('unit-tests', unit_sources, '../src/library/library.c',
  include_directories: ['unit', '../include'],
  dependencies: [core, dependency('cmocka')],
  link_whole: hooks,
), workdir: meson.project_source_root())

# Always compiled, so that the linters see them and they keep up with the code. scripts/fuzz links
# them, in a build of its own.
fuzz_targets = static_library('fuzz',
  fuzz_sources,
  dependencies: core,
)
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable('fuzzer', link_whole: fuzz_targets, dependencies: core, link_args: '-fsanitize=fuzzer')
endif

# Its own cues_weigh() is linked in the place of the core's.
executable('list-cues', '../bench/lint/list-cues.c', dependencies: core, build_by_default: false)

# Compiled here only for the linters.
static_library('counting', 'coverage.c')

shared_module('clocks', 'clocks.c', override_options: 'b_sanitize=none')

shared_module('faults', 'faults.c', override_options: 'b_sanitize=none',
  dependencies: [dependency('threads'), cc.find_library('dl', required: false)],
)
