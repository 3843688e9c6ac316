/* readers.h: for the targets of many small readers, those readers that are in other files. */
#pragma once

#include "fuzz.h"

/* project_files.c */
fuzz_reader fuzz_script, fuzz_python_files, fuzz_go_file, fuzz_kubeconfig, fuzz_git_text,
    fuzz_registry_logins, fuzz_git_files, fuzz_wheel_file;

/* login.c */
fuzz_reader fuzz_login, fuzz_collector_reply;

/* programs.c */
fuzz_reader fuzz_keyring_source;

/* npm.c */
fuzz_reader fuzz_npmrc, fuzz_npm_settings, fuzz_npm_lock, fuzz_package_json, fuzz_npm_times;

/* image.c */
fuzz_reader fuzz_image_settings, fuzz_env_file, fuzz_image_link, fuzz_pyc_head;

/* watcher.c */
fuzz_reader fuzz_memory_tables, fuzz_process_stat, fuzz_locks, fuzz_sockets;

/* loads.c */
fuzz_reader fuzz_hook_command;

/* records.c */
fuzz_reader fuzz_state_records;
