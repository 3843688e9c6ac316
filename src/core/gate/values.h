#include "core/gate/gate.h" /* FORWARDED */
