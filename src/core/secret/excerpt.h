#include "core/secret/secret.h" /* FORWARDED */
