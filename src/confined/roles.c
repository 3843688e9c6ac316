#include "confined/roles.h"

#include "role_list.h" /* GOING: use a plain table, once every role is there */

#define X(name) extern const struct role name##_role;
ROLE_LIST
#undef X

#define X(name) &name##_role,
const struct role *const roles[] = { ROLE_LIST NULL };
