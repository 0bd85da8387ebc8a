#ifndef CHECK_H
#define CHECK_H

#include <pgas.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                        \
    do {                                                                                        \
        if (!(condition)) {                                                                     \
            printf("%s:%d: locale %d: not %s\n", __FILE__, __LINE__, pgas_here(), #condition);  \
            pgas_exit(99);                                                                      \
        }                                                                                       \
    } while (0)

/* Whether the first argument names this case. */
#define CASE(name) (argc > 1 && strcmp(argv[1], name) == 0)

static inline int next_locale(void) { return (pgas_here() + 1) % pgas_locales(); }
static inline int last_locale(void) { return pgas_locales() - 1; }

static inline uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state >> 24;
}

/* A pointer that the root has, on every locale. */
static inline void pgas_global *from_locale(int root, void pgas_global *pointer) {
    pgas_broadcast(&pointer, sizeof pointer, root);
    return pointer;
}

#endif
