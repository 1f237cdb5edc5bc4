#include "transport/http/resets.h"

#include "base/alloc.h"

#include <dlfcn.h>
#include <nghttp2/nghttp2.h>

static int (*submit_reset)(nghttp2_session *, uint8_t, int32_t, uint32_t);

void resets_init(void)
{
    *(void **)&submit_reset = must(dlsym(RTLD_NEXT, "nghttp2_submit_rst_stream"));
}

int nghttp2_submit_rst_stream(nghttp2_session *session, uint8_t flags, int32_t stream_id,
                              uint32_t error_code)
{
    bool is_open = nghttp2_session_get_stream_local_close(session, stream_id) >= 0;
    /* A request that still waits to leave has no stream yet, and the reset withdraws it. */
    bool may_be_queued = nghttp2_session_get_outbound_queue_size(session) > 0;

    return is_open || may_be_queued ? submit_reset(session, flags, stream_id, error_code) : 0;
}
