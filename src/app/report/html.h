#include "app/report/inventory.h" /* FORWARDED */
#include "app/report/refusals.h"  /* GOING: cli/list.c should include this itself */
