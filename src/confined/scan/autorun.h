/* autorun.h: what a client runs, or stops asking about, when it loads a SKILL.md. */
#pragma once

#include "base/json/tree.h"
#include "confined/scan/source.h"

void autorun_scan(const struct scanned_file *source, const struct frontmatter *frontmatter);
