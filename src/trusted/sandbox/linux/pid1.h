#include "trusted/sandbox/linux/namespaces.h" /* GOING: use sandbox_main */
