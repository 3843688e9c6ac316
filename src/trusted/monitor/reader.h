/* GOING: use inspect_skill() in trusted/inspect/inspector.h */
#pragma once

#include "trusted/inspect/inspector.h"

#define reader inspector
#define READER inspector_for_scan
#define AUTO_READER AUTO_INSPECTOR
#define reader_scan inspect_skill
