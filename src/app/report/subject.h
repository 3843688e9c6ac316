#include "app/report/inventory.h" /* FORWARDED */
