/* skills.h: the files of the skills that a server offers by MCP's skills extension.
 *
 * A skill's entry is pinned as a tool's definition is. It has a digest of each file, and the files
 * are read with resources/read, so each such answer is held to the approved entry. */
#pragma once

#include "core/pin/pin.h"

#define SKILLS_EXTENSION "io.modelcontextprotocol/skills"

/* If not, clients are not told of the extension, and a skill:// file is a resource like any other.
 */
bool skills_are_gated(const struct pin *pin);

enum skill_file_verdict {
    SKILL_FILE_UNAPPROVED, /* it lies in a skill, and no entry that is shown lists it */
    SKILL_FILE_LISTED,
    SKILL_FILE_OF_NO_SKILL,
};

enum skill_file_verdict skill_file_judge(const struct pin *pin, struct str uri);

/* Whether `contents`, from the result of resources/read, is just the approved file of that URI. */
bool skill_file_matches(const struct pin *pin, struct str uri, const struct json *contents);
