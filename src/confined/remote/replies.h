/* replies.h: what a server's reply does to its exchange, as JSON, events or a rejection. */
#pragma once

#include "confined/remote/exchange.h"

/* The `on_body` of an exchange's request. */
bool reply_receive(void *exchange, struct str bytes);

/* Ends a notification or a response as soon as its status is in. */
void reply_check_accepted(struct exchange *e);

/* libcurl has finished the exchange's request with `code`. */
void reply_end(struct exchange *e, CURLcode code);
