/* autorun.h: what a client runs, or stops asking about, when it loads a SKILL.md. */
#pragma once

#include "scan/source.h"
#include "scan/value.h"

void autorun_scan(const struct source *source, const struct frontmatter *frontmatter);
