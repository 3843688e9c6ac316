#include "app/report/terminal.h" /* FORWARDED */
