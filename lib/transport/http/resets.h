/*
 * resets.h - stops libcurl from resetting HTTP/2 streams that have already ended.
 *
 * libcurl 7.88 sends RST_STREAM after each response that is empty or has no Content-Length. Servers
 * take that for the "rapid reset" attack: nghttp2 drops the connection at the thousandth, with
 * every call on it. No option turns it off, so this module stands in for the one function of
 * libnghttp2 that libcurl calls to do it, and passes on only the resets that mean something.
 */
#pragma once

/* Call it before any HTTP thread starts. */
void resets_init(void);
