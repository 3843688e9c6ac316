#include "trusted/monitor/skill.h" /* FORWARDED */
