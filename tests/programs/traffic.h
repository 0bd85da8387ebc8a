/* What the tests of the loop optimisations share. */
#include <assert.h>
#include <pgas.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Runs the statements between two barriers, and fails if this locale sends more than `most` requests. */
#define WITHIN(most, ...)                                                                         \
    do {                                                                                          \
        pgas_barrier();                                                                           \
        size_t sent_ = pgas_messages();                                                           \
        __VA_ARGS__;                                                                              \
        if ((sent_ = pgas_messages() - sent_) > (size_t)(most)) {                                 \
            fprintf(stderr, "line %d: %zu messages, not %zu\n", __LINE__, sent_, (size_t)(most)); \
            pgas_exit(1);                                                                         \
        }                                                                                         \
        pgas_barrier();                                                                           \
    } while (0)

#define KERNEL __attribute__((noinline)) static

typedef uint64_t pgas_global *Words;

static inline uint64_t mix(uint64_t x) {
    x = (x + 1) * 0xbf58476d1ce4e5b9u;
    return x ^ x >> 29;
}

static inline int next_locale(void) { return (pgas_here() + 1) % pgas_locales(); }

/* A distributed array of numbers below `limit`. */
static inline Words numbers(size_t count, uint64_t limit) {
    Words words = pgas_all_alloc(count, sizeof *words);
    pgas_range mine = pgas_block(count, pgas_here());
    for (size_t i = mine.begin; i < mine.end; i++) words[i] = mix(i + count) % limit;
    pgas_barrier();
    return words;
}

/* Private numbers below `limit`, different on each locale. */
static inline size_t *indices(size_t count, size_t limit) {
    size_t *index = malloc(count * sizeof *index);
    for (size_t i = 0; i < count; i++) index[i] = mix(i * pgas_locales() + pgas_here()) % limit;
    return index;
}

static inline void show(const char *what, uint64_t value) {
    uint64_t total = pgas_sum(mix(value + pgas_here()));
    if (pgas_here() == 0) printf("%s %016llx\n", what, (unsigned long long)total);
}

/* Prints a digest of an array of 8-byte words. */
static inline void show_all(const char *what, const volatile void pgas_global *array, size_t count) {
    uint64_t digest = 0;
    pgas_barrier();
    for (size_t i = 0; pgas_here() == 0 && i < count; i++) {
        uint64_t word;
        memcpy(&word, (const char pgas_global *)array + 8 * i, 8);
        digest = mix(digest) + word;
    }
    show(what, digest);
}
