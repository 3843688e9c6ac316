#include "trusted/source/command.h" /* FORWARDED */
