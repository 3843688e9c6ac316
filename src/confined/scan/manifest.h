/* manifest.h: SKILL.md and skill.toml, in which a skill names itself and declares its needs. */
#pragma once

#include "confined/scan/source.h"

/* An error starts with the line's number and a colon. */
MUST_USE int manifest_read_markdown(const struct scanned_file *source, struct error *err);
MUST_USE int manifest_read_toml(const struct scanned_file *source, struct error *err);

/* Only the `autorun` of a SKILL.md, for one that belongs to a skill within the skill. */
void manifest_scan_nested(const struct scanned_file *source);
