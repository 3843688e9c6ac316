#include "app/clients/wrap.h" /* FORWARDED */
