/*
 * secrets.h - the credentials that this process knows, so that they can be kept out of logs,
 * tables and pages.
 *
 * Thread-safe. Adding and forgetting are counted: a secret added twice is forgotten the second
 * time.
 */
#pragma once

#include "base/buffer.h"

/* Anything shorter, such as the password "x" beside an API key, is ignored: it protects nothing,
 * and replacing it would wreck ordinary text. So is NULL. */
enum { SECRET_MIN_LENGTH = 4 };

void secrets_add(const char *secret);
void secrets_forget(const char *secret);

/* Replaces each secret in `bytes` with "[redacted]", whether it stands plain, URL-encoded or
 * JSON-escaped; one of under 8 bytes only as a whole word. Redact before truncating, or half a
 * secret survives. */
void secrets_redact(struct buffer *bytes);

/* `text` redacted, then made one printable line. The caller frees it. */
char *secrets_safe_line(const char *text);
