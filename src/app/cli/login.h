/* GOING: use app/review/login.h */
#include "app/cli/cli.h"
#include "app/review/login.h"
#define login_to(in, subject, pin, err) login_interactively(subject, pin, NULL, err)
