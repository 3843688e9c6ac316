#include "app/clients/claude.h" /* FORWARDED */
