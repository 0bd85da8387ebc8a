/* pgas_alloc and pgas_free beside calloc and free. */
#include <pgas.h>
#include <stdio.h>
#include "median.h"

enum { RUNS = 7, OBJECTS = 1 << 18 };

static void *volatile plain[OBJECTS];
static void pgas_global *volatile wide[OBJECTS];

/* Nanoseconds for each object, when `live` are made and then all freed, again and again. */
#define TIME(objects, make, release) ({                           \
    double start = pgas_time();                                   \
    for (int made = 0; made < OBJECTS; made += live) {            \
        for (int i = 0; i < live; i++) objects[i] = make;         \
        for (int i = 0; i < live; i++) release(objects[i]);       \
    }                                                             \
    (pgas_time() - start) / OBJECTS * 1e9; })

int main(void) {
    for (size_t bytes = 16; bytes <= 1024; bytes *= 4)
        for (int live = 1; live <= OBJECTS; live *= 512) {
            double ours[RUNS], theirs[RUNS];
            for (int run = 0; run < RUNS; run++) {
                ours[run] = TIME(wide, pgas_alloc(bytes), pgas_free);
                theirs[run] = TIME(plain, calloc(1, bytes), free);
            }
            double us = median(ours, RUNS), libc = median(theirs, RUNS);
            if (pgas_here() == 0)
                printf("%4zu bytes, %6d live: %6.1f ns   calloc %6.1f ns   ratio %.2f\n", bytes, live, us, libc, us / libc);
        }
}
