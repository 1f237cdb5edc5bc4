/*
 * values.h - a parser for each type of setting.
 *
 * Each checks one value and stores it in `field`, whose type stands beside it. None quotes a value
 * in an error: a misplaced one may be a secret.
 */
#pragma once

#include "config/reader.h"

typedef bool value_parser(const struct value *value, void *field);

value_parser value_duration;    /* usec */
value_parser value_count;       /* unsigned */
value_parser value_rate;        /* double */
value_parser value_choice;      /* an enum, numbered as the choices are */
value_parser value_log_level;   /* enum log_level */
value_parser value_listen;      /* struct admin_config */
value_parser value_status;      /* struct status_list, which grows by one */
value_parser value_signing_key; /* struct endpoint_config, which gains one */

/* char * */
value_parser value_text, value_secret, value_admin_token, value_text_or_blank, value_database,
    value_file, value_url, value_token_url, value_method, value_header_name, value_function,
    value_sender;

/* Reports "FILE:LINE: scope: setting: problem". Always returns false. */
[[gnu::format(printf, 2, 3)]]
bool value_fail(const struct value *value, const char *format, ...);

/* Whether `text` may name a header or a method. */
bool value_is_token(const char *text);

/* Refuses control characters but the tab: a line break would start a header or an SMTP command. */
[[nodiscard]] bool value_check_one_line(const struct value *value);
