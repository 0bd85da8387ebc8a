/* Start-up, block arithmetic and output for the OpenSHMEM peers. */
#ifndef PEER_H
#define PEER_H

#include <shmem.h>
#include <time.h>
#include "workload.h"

typedef struct { size_t begin, end; } range;

static inline size_t block_length(size_t count) { return (count + shmem_n_pes() - 1) / shmem_n_pes(); }

static inline range my_block(size_t count) {
    size_t begin = block_length(count) * shmem_my_pe(), end = begin + block_length(count);
    return (range){begin < count ? begin : count, end < count ? end : count};
}

static inline double peer_clock(void) {
    struct timespec now;
    shmem_barrier_all();
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

/* Debian's OpenSHMEM can crash in shmem_finalize, so the answer goes out first. */
static inline void peer_finish(uint64_t checksum, double seconds) {
    static unsigned long total;
    shmem_ulong_atomic_add(&total, checksum, 0);
    shmem_barrier_all();
    report(shmem_my_pe(), total, seconds);
    fflush(stdout);
    shmem_barrier_all();
    shmem_finalize();
}

#endif
