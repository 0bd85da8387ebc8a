/* One owner's part of the hash table of k-mers, with open addressing. The counter and its MPI peer share this. */
#ifndef TABLE_H
#define TABLE_H

#include "workload.h"

/* It is free while its count is 0. */
typedef struct { uint64_t kmer, count; } Slot;

/* Room for a file in which every k-mer is new, and for an owner that gets more than its share. */
static inline size_t slots_for(size_t bytes, int k, int owners) {
    size_t possible = (size_t)1 << 2 * k;
    return (bytes < possible ? bytes : possible) / owners * 5 / 4 + 4096;
}

static inline int owner_of(uint64_t kmer, int owners) { return (uint32_t)scramble(kmer) * (uint64_t)owners >> 32; }

static inline void tally(Slot *slots, size_t capacity, uint64_t kmer) {
    size_t first = (unsigned __int128)scramble(kmer) * capacity >> 64, at = first;
    while (slots[at].count && slots[at].kmer != kmer) {
        at = at + 1 < capacity ? at + 1 : 0;
        if (at == first) {
            fputs("the table of k-mers is full\n", stderr);
            exit(1);
        }
    }
    slots[at].kmer = kmer;
    slots[at].count++;
}

static inline uint64_t slot_digest(Slot slot) { return slot.count ? scramble(scramble(slot.kmer) + slot.count) : 0; }

#endif
