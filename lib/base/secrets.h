/*
 * secrets.h - the credentials that this process knows, so that they can be kept out of logs,
 * tables and pages.
 *
 * Thread-safe. Adding and forgetting are counted: a secret added twice is forgotten the second
 * time.
 */
#pragma once

#include "base/buffer.h"

/* Both ignore nullptr and "". */
void secrets_add(const char *secret);
void secrets_forget(const char *secret);

/* Replaces each secret in `bytes` with "[redacted]", whether it stands plain, URL-encoded or
 * JSON-escaped. One of under 8 bytes counts only as a whole word: within a longer one, such as an
 * id, it is there by chance. Redact before truncating, or half a secret survives. */
void secrets_redact(struct buffer *bytes);

/* `text` redacted, then made one printable line. The caller frees it. */
char *secrets_safe_line(const char *text);
