/* Runs one timer on a loop with locking, as PMIx does. libevent_pthreads and libevent_extra do not name the library
 * under them, so they load only in a program such as this one. */
#include <event2/dns.h>
#include <event2/event.h>
#include <event2/thread.h>
#include <stdio.h>

static void count(evutil_socket_t unused, short what, void *calls) { ++*(int *)calls; }

int main(void)
{
    struct timeval now = {0, 0};
    int calls = 0;
    struct event_base *base = evthread_use_pthreads() == 0 ? event_base_new() : NULL;
    if (base == NULL || event_base_once(base, -1, EV_TIMEOUT, count, &calls, &now) != 0 || event_base_dispatch(base) < 0) {
        fputs("no event loop with locking\n", stderr);
        return 1;
    }
    return calls != 1 || evdns_err_to_string(DNS_ERR_NONE) == NULL;
}
