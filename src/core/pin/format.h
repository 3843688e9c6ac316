#include "core/pin/pin.h" /* FORWARDED */
