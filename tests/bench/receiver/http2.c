/* http2.c - HTTP/2 through nghttp2. */
#include "receiver/protocol.h"

#include "base/alloc.h"

#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr int MOST_STREAMS = 128;
constexpr int WINDOW = 1 << 28;

struct http2 {
    nghttp2_session *session;
    struct request requests[MOST_STREAMS];
    struct request *spare[MOST_STREAMS];
    size_t spares;
};

static int stream_opened(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct http2 *http2 = context;

    if (http2->spares == 0)
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    return nghttp2_session_set_stream_user_data(session, frame->hd.stream_id,
                                                http2->spare[--http2->spares]);
}

static int data_came(nghttp2_session *session, uint8_t, int32_t stream, const uint8_t *bytes,
                     size_t length, void *)
{
    tally_body(nghttp2_session_get_stream_user_data(session, stream), (const char *)bytes, length);
    return 0;
}

static ssize_t write_body(nghttp2_session *, int32_t, uint8_t *bytes, size_t room, uint32_t *flags,
                          nghttp2_data_source *, void *)
{
    if (room < 2)
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    bytes[0] = '{';
    bytes[1] = '}';
    *flags = NGHTTP2_DATA_FLAG_EOF;
    return 2;
}

static int frame_came(nghttp2_session *session, const nghttp2_frame *frame, void *)
{
    struct request *request = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    char name[] = ":status", status[12];

    if (request == nullptr || !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
        return 0;
    snprintf(status, sizeof status, "%d", tally_request(request));
    nghttp2_nv header = {(uint8_t *)name, (uint8_t *)status, strlen(name), strlen(status), 0};
    return nghttp2_submit_response(session, frame->hd.stream_id, &header, 1,
                                   &(nghttp2_data_provider){.read_callback = write_body});
}

static int stream_closed(nghttp2_session *session, int32_t stream, uint32_t error, void *context)
{
    struct http2 *http2 = context;
    struct request *request = nghttp2_session_get_stream_user_data(session, stream);

    if (request != nullptr)
        http2->spare[http2->spares++] = request;
    /* A reset stream may have left half a request behind. */
    return error == NGHTTP2_NO_ERROR ? 0 : NGHTTP2_ERR_CALLBACK_FAILURE;
}

struct http2 *http2_new(void)
{
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_STREAMS},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW},
    };
    struct http2 *http2 = xcalloc(1, sizeof *http2);
    nghttp2_session_callbacks *callbacks = nullptr;

    for (; http2->spares < MOST_STREAMS; http2->spares++)
        http2->spare[http2->spares] = &http2->requests[http2->spares];
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_begin_headers_callback(must(callbacks), stream_opened);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, data_came);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, frame_came);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, stream_closed);
    nghttp2_session_server_new(&http2->session, callbacks, http2);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_submit_settings(must(http2->session), 0, settings, COUNT_OF(settings));
    nghttp2_session_set_local_window_size(http2->session, 0, 0, WINDOW);
    return http2;
}

bool http2_receive(struct http2 *http2, const char *bytes, size_t length, struct buffer *output)
{
    const uint8_t *frame;
    ssize_t size;

    if (nghttp2_session_mem_recv(http2->session, (const uint8_t *)bytes, length) < 0)
        return false;
    while ((size = nghttp2_session_mem_send(http2->session, &frame)) > 0)
        buffer_append(output, frame, (size_t)size);
    return size == 0;
}

void http2_free(struct http2 *http2)
{
    if (http2 == nullptr)
        return;
    nghttp2_session_del(http2->session);
    for (size_t i = 0; i < MOST_STREAMS; i++)
        buffer_free(&http2->requests[i].start);
    free(http2);
}
