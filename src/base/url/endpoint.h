#include "base/url/address.h" /* FORWARDED */
