// OUTPUT: ok
// FLAGS: -O2 -pthread
#include <pthread.h>
#include <stdatomic.h>
#include "inputs/test.h"

typedef struct { pgas_mutex mutex; long count; } Counter;
static Counter pgas_global *counters;

static void *increment(void *unused) {
    for (int k = 0; k < 20 * LOCALES; k++) {
        Counter pgas_global *counter = &counters[k % LOCALES];
        pgas_lock(&counter->mutex);
        counter->count++;
        pgas_unlock(&counter->mutex);
    }
    return unused;
}

int main(void) {
    counters = pgas_all_alloc(LOCALES, sizeof *counters);
    pthread_t other;
    pthread_create(&other, NULL, increment, NULL);
    increment(NULL);
    pthread_join(other, NULL);
    pgas_barrier();
    assert(counters[HERE].count == 40 * LOCALES);
    pgas_barrier();

    /* Locales join the queue one after another while 0 holds the lock, and must get it in that order. The
     * lock's word changes as each joins. */
    Counter pgas_global *last = &counters[LOCALES - 1];
    atomic_int pgas_global *turn = pgas_all_alloc(1, sizeof *turn);
    volatile size_t pgas_global *word = (volatile size_t pgas_global *)&last->mutex;
    if (HERE == 0) assert(pgas_try_lock(&last->mutex));
    pgas_barrier();
    assert(!pgas_try_lock(&last->mutex));
    if (HERE == 0) {
        last->count = 0;
        for (int locale = 1; locale < LOCALES; locale++) {
            size_t before = *word;
            *turn = locale;
            while (*word == before) {}
        }
    } else {
        while (*turn != HERE) {}
        pgas_lock(&last->mutex);
    }
    assert(last->count++ == HERE);
    pgas_unlock(&last->mutex);
    return ok();
}
