/* One owner's part of the hash table of k-mers, with open addressing. The counter and its MPI peer share this. */
#ifndef TABLE_H
#define TABLE_H

#include "workload.h"

/* No two k-mers have the same hash, so the hash is the key, and only the sender computes it. */
static inline uint64_t key_of(uint64_t kmer) { return scramble(kmer); }

/* It is free while its count is 0. */
typedef struct { uint64_t key, count; } Slot;

/* Room for a file in which every k-mer is new, and for an owner that gets more than its share. */
static inline size_t slots_for(size_t bytes, int k, int owners) {
    size_t possible = (size_t)1 << 2 * k;
    return (bytes < possible ? bytes : possible) / owners * 5 / 4 + 4096;
}

static inline int owner_of(uint64_t key, int owners) { return (uint32_t)key * (uint64_t)owners >> 32; }

static inline size_t first_slot(uint64_t key, size_t capacity) { return (unsigned __int128)key * capacity >> 64; }

static inline void tally(Slot *slots, size_t capacity, size_t first, uint64_t key) {
    size_t at = first;
    while (slots[at].count && slots[at].key != key) {
        at = at + 1 < capacity ? at + 1 : 0;
        if (at == first) {
            fputs("the table of k-mers is full\n", stderr);
            exit(1);
        }
    }
    slots[at].key = key;
    slots[at].count++;
}

static inline uint64_t slot_digest(Slot slot) { return slot.count ? scramble(slot.key + slot.count) : 0; }

#endif
