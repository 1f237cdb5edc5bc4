/*
 * admin.h - the admin server: /metrics, /healthz and the dashboard.
 *
 * It runs on the relay's loop, so nothing in this folder may block or take long.
 */
#pragma once

#include "relay/relay.h"

struct admin;

/* `database` replaces the file's, unless nullptr. Configure the server before the loop runs. */
struct admin *admin_new(struct event_base *loop, const char *database);
void admin_free(struct admin *admin);

/* The one part of a new file that can fail, so it goes first. On failure nothing has changed. */
[[nodiscard]] bool admin_listen(struct admin *admin, const struct config *config,
                                struct error *err);

/* Retains `config`, which `relay` has just been given. Free the server before the relay. */
void admin_configure(struct admin *admin, const struct relay *relay, const struct config *config);
