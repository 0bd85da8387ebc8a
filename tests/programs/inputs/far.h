/* For tests in which locale 0 works on the last locale's memory, and counts its messages. */
#include <assert.h>
#include <pgas.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Keeps a function's accesses from being merged with its caller's. */
#define APART __attribute__((noinline, weak))

/* Collective. Zeroed memory on the last locale. */
static inline void pgas_global *far_alloc(size_t bytes) {
    int last = pgas_locales() - 1;
    void pgas_global *memory = pgas_here() == last ? pgas_alloc(bytes) : 0;
    pgas_broadcast(&memory, sizeof memory, last);
    return memory;
}

/* The statement sends that many messages if `far` is on another node, and otherwise none. */
#define SENDS(count, far, ...)                                                         \
    do {                                                                               \
        size_t before_ = pgas_messages();                                              \
        __VA_ARGS__;                                                                   \
        size_t sent_ = pgas_messages() - before_;                                      \
        if (sent_ != (pgas_local(far) ? 0 : (size_t)(count))) {                        \
            fprintf(stderr, "line %d: %zu messages\n", __LINE__, sent_);               \
            pgas_exit(1);                                                              \
        }                                                                              \
    } while (0)

static inline unsigned long long digest(const volatile void pgas_global *memory, size_t bytes) {
    unsigned long long hash = 0;
    for (size_t i = 0; i < bytes; i++) hash = hash * 1000003 + ((const unsigned char pgas_global *)memory)[i];
    return hash;
}
