#include "app/review/review.h" /* FORWARDED */
