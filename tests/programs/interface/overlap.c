// The split barrier, and copies that run while the program computes.
// OUTPUT: ok
#include <stdatomic.h>
#include "inputs/test.h"

int main(void) {
    int pgas_global(*steps)[2] = pgas_all_alloc(LOCALES, sizeof *steps);
    for (int step = 1; step < 200; step++) {
        steps[NEXT][step % 2] = step;
        pgas_barrier_begin();
        pgas_barrier_end();
        assert(steps[HERE][step % 2] == step);
        if (step % 7 == 0) assert(pgas_sum(step) == step * LOCALES);
    }

    /* An end waits for the others' beginnings, and not for their ends. */
    atomic_int pgas_global *ended = pgas_all_alloc(1, sizeof *ended);
    pgas_barrier_begin();
    while (*ended != LOCALES - 1 - HERE) {}
    pgas_barrier_end();
    ++*ended;

    size_t n = 40000;
    pgas_range part = pgas_block(n, NEXT);
    long *out = malloc(n * sizeof *out), *in = malloc(n * sizeof *in);
    for (int layout = 0; layout < LAYOUTS; layout++) {
        if (layout == 2) continue;
        long pgas_global *a = laid_out(layout, n, sizeof *a);
        for (size_t i = 0; i < n; i++) out[i] = mix(i + layout);
        pgas_copy put = pgas_put_async(a + part.begin, out + part.begin, (part.end - part.begin) * sizeof *a);
        while (!pgas_done(&put)) {}
        assert(put == NULL);
        pgas_barrier();
        pgas_copy gets[] = {pgas_get_async(in, a, 8), pgas_get_async(in + 1, a + 1, 8 * (n - 1)), pgas_get_async(NULL, NULL, 0)};
        for (int k = 0; k < 6; k++) pgas_wait(&gets[k % 3]);
        assert(!memcmp(in, out, n * sizeof *in));
        pgas_all_free(a);
    }
    return ok();
}
