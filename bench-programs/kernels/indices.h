/* The inputs of the irregular kernels. */
#ifndef INDICES_H
#define INDICES_H

#include <pgas.h>
#include "workload.h"

/* How many of n items fall to this locale. */
static inline size_t my_share(size_t n) {
    pgas_range mine = pgas_block(n, pgas_here());
    return mine.end - mine.begin;
}

/* This locale's share of n random numbers below `bound`. */
static inline size_t *random_indices(size_t n, size_t bound) {
    size_t first = pgas_block(n, pgas_here()).begin, *index = malloc(my_share(n) * sizeof *index);
    for (size_t i = 0; i < my_share(n); i++) index[i] = scramble(first + i) % bound;
    return index;
}

/* Collective: n random numbers below `bound`. */
static inline uint64_t pgas_global *random_table(size_t n, uint64_t bound) {
    uint64_t pgas_global *table = pgas_all_alloc(n, sizeof *table);
    pgas_range mine = pgas_block(n, pgas_here());
    for (size_t i = mine.begin; i < mine.end; i++) table[i] = scramble(~i - bound) % bound;
    pgas_barrier();
    return table;
}

/* Room for this locale's share of n results, with its pages already there. */
static inline uint64_t *results(size_t n) {
    return memset(malloc(my_share(n) * sizeof(uint64_t) + 1), 1, my_share(n) * sizeof(uint64_t));
}

/* Collective. */
static inline uint64_t digest_results(const uint64_t *found, size_t n) {
    size_t first = pgas_block(n, pgas_here()).begin;
    uint64_t checksum = 0;
    for (size_t i = 0; i < my_share(n); i++) checksum += digest(first + i, found[i]);
    return pgas_sum(checksum);
}

#endif
