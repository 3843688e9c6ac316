#include "seen.h"

#define assert_python(text, capability, expected) assert_seen("a.py", text, capability, expected)

TEST(python_names_are_followed_through_imports_and_aliases)
{
    assert_python("import socket as s\ns.socket()", NETWORK, "2 socket.socket");
    assert_python("import urllib.request\nurllib.request.urlopen(u)", NETWORK,
                  "2 urllib.request.urlopen");
    assert_python("from urllib import request as r\nr.urlopen(u)", NETWORK,
                  "2 urllib.request.urlopen");
    assert_python("import os\no = os\no.system(c)", EXEC, "3 os.system");
    assert_python("from os import *\nprint(1)\nsystem(c)", EXEC, "3 os.system");
    assert_python("def f():\n  requests.get(u)\nimport requests", NETWORK, "2 requests.get");
    assert_python("try: import httpx as h\nexcept: h = None\nh.get(u)", NETWORK, "3 httpx.get");
    assert_python("import shutil\nshutil.os.system(c)", EXEC, "2 os.system");
    assert_python("from helper import subprocess\nsubprocess.run(c)", EXEC, "2 subprocess.run");
}

TEST(python_reflection_on_a_literal_is_followed)
{
    assert_python("__import__('socket').socket()", NETWORK, "1 socket.socket");
    assert_python("import os\ngetattr(os, 'system')(c)", EXEC, "2 os.system");
    assert_python("import sys\nsys.modules['os'].system(c)", EXEC, "2 os.system");
    assert_clean("a.py", "import importlib\nimportlib.import_module('json')");
}

TEST(a_python_function_that_is_passed_on_is_used)
{
    assert_python("import os\nlist(map(os.system, commands))", EXEC, "2 os.system");
    assert_clean("a.py", "import subprocess, requests\n"
                         "def f(s: requests.Session, out=subprocess.PIPE):\n"
                         "  try: pass\n"
                         "  except (subprocess.CalledProcessError, requests.Timeout): pass\n");
}

TEST(a_pool_of_processes_needs_exec_and_a_pool_of_threads_does_not)
{
    assert_python("import multiprocessing as mp\nmp.Pool(2)", EXEC, "2 multiprocessing.Pool");
    assert_python("from concurrent import futures\nfutures.ProcessPoolExecutor()", EXEC,
                  "2 concurrent.futures.ProcessPoolExecutor");
    assert_python("from joblib import Parallel\nParallel(2)(jobs)", EXEC, "2 joblib.Parallel");
    assert_seen("a.js", "import cluster from 'node:cluster'\ncluster.fork()", EXEC,
                "2 cluster.fork");
    assert_clean("a.py", "import concurrent.futures as f, multiprocessing.pool\n"
                         "f.ThreadPoolExecutor(multiprocessing.cpu_count())\n"
                         "multiprocessing.pool.ThreadPool()");
}

TEST(python_comments_and_strings_are_not_calls)
{
    assert_clean("a.py", "import os\n# os.system(c)\n'''os.system(c)'''\nprint('curl -s x')");
    assert_python("import os\nf'{os.system(c)}'", EXEC, "2 os.system");
    assert_python("import os\n# a comment\ros.system(c)", EXEC, "3 os.system");
}

TEST(a_python_name_of_the_scripts_own_hides_a_builtin_only_in_its_scope)
{
    assert_clean("a.py",
                 "requests = []\nrequests.append(1)\nmodel.eval()\nimport re\nre.compile(p)");
    assert_python("def f(eval):\n  eval(x)\neval(y)", DYNAMIC, "3 eval");
    assert_python("class A:\n  def open(self):\n    open(p)", FILESYSTEM, "3 open");
}

TEST(python_clients_are_told_from_their_harmless_neighbours)
{
    assert_python("import boto3\nboto3.client('s3')", NETWORK, "2 boto3.client");
    assert_python("from acme import AcmeClient\nAcmeClient()", NETWORK, "2 AcmeClient");
    assert_python("from acme import Acme\nAcme(api_key=k)", NETWORK, "2 Acme");
    assert_python("import pandas\npandas.read_csv(f'https://{h}/a')", NETWORK, "2 pandas.read_csv");
    assert_clean("a.py", "import socket, urllib.parse\nfrom google.genai import types\n"
                         "socket.gethostname()\nsocket.socket(socket.AF_UNIX)\n"
                         "urllib.parse.quote(q)\ntypes.Part()");
}

TEST(python_libraries_that_open_files_are_filesystem)
{
    assert_python("from pathlib import Path\nPath(p).read_text()", FILESYSTEM, "2 read_text");
    assert_python("from PIL import Image\nImage.open(p)", FILESYSTEM, "2 PIL.Image.open");
    assert_python("frame.to_csv(p)", FILESYSTEM, "1 to_csv");
    assert_clean("a.py", "import os, shutil\nos.path.join(a, b)\nshutil.which('curl')");
}

TEST(python_variables_of_the_environment_are_named)
{
    assert_python("import os\nkey = os.environ['A']\nprint(key)\nos.getenv('B')\n"
                  "NAME = 'C'\nos.environ.get(NAME, '')\nos.environ[name]\nos.environ['D'] = '1'",
                  ENV, "2 A; 4 B; 6 C; 7 os.environ");
}

TEST(python_that_is_computed_or_decoded_is_dynamic)
{
    assert_python("__import__('soc' + 'ket')", DYNAMIC, "1 a computed import");
    assert_python("import os\ngetattr(os, name)\ngetattr(args, name)", DYNAMIC,
                  "2 a computed name in os");
    assert_python("import base64\nbase64.b64decode('cHJpbnQoMSk=')\nbase64.b64decode(reply)",
                  DYNAMIC, "2 a decoded payload");
}

static const char *network_in(const char *code)
{
    return seen("a.py", str_format(arena, "import os, sys, subprocess as sp; %s", code),
                CAPABILITY_NETWORK);
}

TEST(what_python_starts_is_judged_too)
{
    assert_string_equal(network_in("sp.run(['git', '-C', d, 'push'])"), "1 git push");
    assert_string_equal(network_in("sp.run(['git', 'status'])"), "");
    assert_string_equal(network_in("os.system(f'cd {d} && curl {u}')"), "1 curl");
    assert_string_equal(network_in("os.system('echo curl x')"), "");
    assert_string_equal(network_in("os.execvp('git', ['git', 'pull'])"), "1 git pull");
    assert_string_equal(network_in("c = ['gh', 'api'] + rest\nsp.run(c)"), "2 gh");
    assert_string_equal(network_in("sp.run([sys.executable, '-m', 'pip', 'install', p])"), "1 pip");
}

TEST(a_command_is_found_behind_a_python_helper)
{
    assert_string_equal(network_in("\ndef go(c): sp.run(c)\ngo(['az', 'login'])"), "3 az");
    assert_string_equal(network_in("\ndef go(c): sp.run(c)\nneeded = ['curl', 'git']"), "");
    assert_string_equal(network_in("from lib import run_git\nrun_git('fetch')"), "2 git fetch");
}

TEST(python_that_does_not_parse_is_unscanned_and_the_rest_is_read)
{
    const char *text = "import os\nclass {{Name}}: pass\nos.system(c)\n";
    assert_python(text, UNSCANNED, "2 code that does not parse");
    assert_python(text, EXEC, "3 os.system");
    assert_python("# coding: utf-7\n", UNSCANNED, "1 an unusual encoding");
    assert_clean("a.py", "# -*- coding: utf-8 -*-\n");
}
