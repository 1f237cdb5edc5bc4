/*
 * api.h - what the dashboard's pages call.
 *
 * Each call is a POST to /api/NAME with a JSON object of arguments. It gets JSON, or else a line of
 * text that says why not.
 */
#pragma once

#include "admin/census.h"
#include "admin/traffic.h"

#include <event2/http.h>

struct api {
    const struct relay *relay;
    struct reports *reports;
    struct census *census;
    struct traffic *traffic;
    unsigned errands; /* calls that wait for the database; starts at 0 */
};

/* The caller has checked the token. */
void api_call(struct api *api, struct evhttp_request *request, const char *name);
