#include "base/json/json.h" /* FORWARDED */
