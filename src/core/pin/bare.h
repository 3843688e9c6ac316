#include "core/pin/catalog.h" /* FORWARDED */
