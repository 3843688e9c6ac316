#include "base/url/url.h" /* FORWARDED */
