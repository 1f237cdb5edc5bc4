/* certificates.h - whether an endpoint's TLS files hold what their settings say. */
#pragma once

#include "config/config.h"

/* The name of the setting at fault, with the problem in `err`; nullptr if the files can be used. */
const char *certificates_check(const struct tls_config *tls, struct error *err);
