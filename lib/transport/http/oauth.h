/*
 * oauth.h - sends a route's calls with an access token, got by the client credentials grant.
 *
 * One fetch serves every call that waits. A token is renewed in the background while it is still
 * good, and dropped when the receiver answers 401. If no token can be had, the waiting calls are
 * withheld. For the main thread.
 */
#pragma once

#include "transport/http/dispatcher.h"

struct oauth;

/* `dispatcher` carries the route's own calls. */
struct oauth *oauth_new(struct route *route, struct dispatcher *dispatcher);
void oauth_free(struct oauth *oauth);

void oauth_send(struct oauth *oauth, struct call *call);

/* For each call of the route that comes back. False if it was the fetch of a token. */
bool oauth_finish(struct oauth *oauth, struct call *call);
