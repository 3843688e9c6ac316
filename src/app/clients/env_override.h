#include "app/clients/variables.h" /* FORWARDED */
