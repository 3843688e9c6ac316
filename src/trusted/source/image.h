/* image.h: the steps of freezing a container's image. freeze.h has the way in. */
#pragma once

#include "trusted/source/freeze.h"

/* image_tree.c: makes an unpacked root fit for the store. Absolute links become relative, empty
 * folders are marked, and special files go. Refuses a link that leaves the root. */
MUST_USE int image_tidy_root(const char *root, struct error *err);

/* registry_login.c: the user's stored login for `registry`, as skopeo's file of logins with no
 * other in it. Empty if there is none. */
struct str registry_login(struct arena *arena, const struct subject *subject, const char *registry);

/* The user's folder of certificate authorities for `registry`, or NULL. */
const char *registry_certificates(struct arena *arena, const struct subject *subject,
                                  const char *registry);
