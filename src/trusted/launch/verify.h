#include "trusted/launch/subject.h" /* FORWARDED */
