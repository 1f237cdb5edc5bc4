#include "store/params.h"

#include <assert.h>
#include <endian.h>
#include <string.h>

static void append_uint32(struct buffer *buffer, uint32_t value)
{
    uint32_t wire = htobe32(value);

    buffer_append(buffer, &wire, sizeof wire);
}

void params_bytes(struct params *params, const void *bytes, size_t length)
{
    assert(params->count < PARAMS_MAX);
    params->lengths[params->count++] = bytes != nullptr ? (int)length : -1;
    buffer_append(&params->bytes, bytes, length);
}

void params_text(struct params *params, const char *text)
{
    params_bytes(params, text, text != nullptr ? strlen(text) : 0);
}

void params_int64(struct params *params, int64_t value)
{
    uint64_t wire = htobe64((uint64_t)value);

    params_bytes(params, &wire, sizeof wire);
}

void params_int64_unless(struct params *params, int64_t value, int64_t null)
{
    if (value == null)
        params_bytes(params, nullptr, 0);
    else
        params_int64(params, value);
}

void params_date(struct params *params, usec date)
{
    if (date >= NEVER || date <= -NEVER)
        params_int64(params, date > 0 ? INT64_MAX : INT64_MIN);
    else
        params_int64(params, date - POSTGRES_EPOCH);
}

void params_texts(struct params *params, const char *const *texts, size_t count)
{
    struct array array = {.type = ARRAY_OF_TEXT};

    for (size_t i = 0; i < count; i++)
        array_text(&array, texts[i]);
    params_array(params, &array);
}

void params_int64s(struct params *params, const int64_t *values, size_t count)
{
    struct array array = {.type = ARRAY_OF_INT64};

    for (size_t i = 0; i < count; i++)
        array_int64(&array, values[i]);
    params_array(params, &array);
}

void params_bool(struct params *params, bool value)
{
    params_bytes(params, &(char){(char)value}, 1);
}

void params_array(struct params *params, struct array *array)
{
    /* Dimensions, "may hold NULLs", element type, length, lower bound. */
    const uint32_t header[] = {htobe32(1), htobe32(1), htobe32(array->type), htobe32(array->count),
                               htobe32(1)};

    params_bytes(params, header, sizeof header);
    buffer_append(&params->bytes, array->elements.data, array->elements.length);
    params->lengths[params->count - 1] += (int)array->elements.length;
    buffer_free(&array->elements);
}

void params_free(struct params *params)
{
    buffer_free(&params->bytes);
    params->count = 0;
}

void array_bytes(struct array *array, const void *bytes, size_t length)
{
    array->count++;
    append_uint32(&array->elements, bytes != nullptr ? (uint32_t)length : UINT32_MAX);
    if (bytes != nullptr)
        buffer_append(&array->elements, bytes, length);
}

void array_text(struct array *array, const char *text)
{
    array_bytes(array, text, text != nullptr ? strlen(text) : 0);
}

void array_int64(struct array *array, int64_t value)
{
    uint64_t wire = htobe64((uint64_t)value);

    array_bytes(array, &wire, sizeof wire);
}

void array_int64_unless(struct array *array, int64_t value, int64_t null)
{
    if (value == null)
        array_bytes(array, nullptr, 0);
    else
        array_int64(array, value);
}

void array_bool(struct array *array, bool value)
{
    array_bytes(array, &(char){(char)value}, 1);
}
