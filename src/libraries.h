/* libraries.h: Nettle, PCRE2, utf8proc, libyaml and http-parser, which the program loads when it
 * first calls them. The hook, the sandbox's init and some workers never do, and they start so often
 * that loading is much of their time. A library that cannot be loaded ends the process. */
#pragma once

/* For a process that is about to lose the right to open files. */
void libraries_load_all(void);
