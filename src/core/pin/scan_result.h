#include "core/pin/skill.h" /* FORWARDED */
