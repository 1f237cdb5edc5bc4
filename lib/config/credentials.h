/*
 * credentials.h - which parts of a value are secret.
 *
 * Both mistakes cost: a missed credential reaches a log, and an ordinary word taken for one is cut
 * out of the responses that follow-up functions read. So a URL or a header is judged part by part,
 * by what the part is called, where it came from and how random it looks.
 */
#pragma once

#include "config/holdings.h"
#include "config/substitute.h"

void credentials_in_url(struct holdings *holdings, const struct expansion *url);
void credentials_in_header(struct holdings *holdings, const char *name,
                           const struct expansion *value);

/* One that goes to no receiver, and that nothing quotes. If it is a short word or number, such as
 * "postgres", it can turn up only by chance, and cutting it out would give it away. */
void credentials_kept_here(struct holdings *holdings, const char *secret);

/* The password, and the pair as Basic authentication sends it. */
void credentials_in_login(struct holdings *holdings, const char *user, const char *password);
