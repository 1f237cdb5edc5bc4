/*
 * access.h - who may call the dashboard's API.
 *
 * The token travels in an Authorization header, never in a URL or a cookie, so no browser attaches
 * it to another site's request. Such requests are refused all the same.
 */
#pragma once

#include <event2/http.h>

bool access_is_cross_site(struct evhttp_request *request);

/* Takes the same time however much of the token is right. */
bool access_has_token(struct evhttp_request *request, const char *token);

/* The client's address, for the log. */
const char *access_peer(struct evhttp_request *request);
