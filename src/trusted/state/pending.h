#include "trusted/state/subject_data.h" /* FORWARDED */
