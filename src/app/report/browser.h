/* browser.h: showing the user a web page. */
#pragma once

#include <stdbool.h>

/* Starts $BROWSER, or on a desktop xdg-open, and does not wait for it. False if there is neither.
 */
bool browser_open(const char *url);
