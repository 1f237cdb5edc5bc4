/*
 * trust.h - the certificate authorities that a route accepts.
 *
 * Parsing the system's bundle takes tens of milliseconds and a megabyte. libcurl would do that for
 * each multi handle, on a thread that other endpoints need, and then ignore a changed file for a
 * day. Here each file is read once for each loaded config, and shared by its routes.
 *
 * Acquire and release on the main thread; apply on any.
 */
#pragma once

#include "config/config.h"

#include <curl/curl.h>

struct trust;

/* `ca` is the path of a PEM file, or nullptr for the system's authorities. The caller keeps
 * `config` until it releases the result. */
struct trust *trust_acquire(const struct config *config, const char *ca);
void trust_release(struct trust *trust);

/* Why the file cannot be used, or nullptr. Both this and trust_release() accept nullptr. */
const char *trust_problem(const struct trust *trust);

void trust_apply(struct trust *trust, CURL *easy);
