/* How an application reports that its own answer is wrong. */
#ifndef CHECK_H
#define CHECK_H

#include <pgas.h>
#include <stdbool.h>
#include <stdio.h>

static inline void check(bool holds, const char *claim) {
    if (holds) return;
    fprintf(stderr, "locale %d: it is not true that %s\n", pgas_here(), claim);
    pgas_exit(1);
}

#endif
