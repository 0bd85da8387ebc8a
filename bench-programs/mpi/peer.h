/* Start-up, block arithmetic and the bucketed exchange that the MPI peers share. */
#ifndef PEER_H
#define PEER_H

#include <mpi.h>
#include "workload.h"

typedef struct { size_t begin, end; } range;

static int rank, ranks;

static inline void peer_start(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

static inline double peer_clock(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime();
}

static inline void peer_finish(uint64_t checksum, double seconds) {
    MPI_Allreduce(MPI_IN_PLACE, &checksum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    report(rank, checksum, seconds);
    MPI_Finalize();
}

static inline size_t block_length(size_t count) { return (count + ranks - 1) / ranks; }

static inline range block_of(size_t count, int owner) {
    size_t begin = block_length(count) * owner, end = begin + block_length(count);
    return (range){begin < count ? begin : count, end < count ? end : count};
}

/* Zeroed memory whose pages are already there, so that no timed loop takes page faults. */
static inline void *touched(size_t count, size_t size) {
    volatile char *memory = calloc(count + 1, size);
    for (size_t at = 0; at < count * size; at += 4096) memory[at] = 0;
    return (void *)memory;
}

/* Gives every rank the whole of an array of which it has filled its own block. */
static inline void replicate(double *array, size_t count, size_t width) {
    int lengths[ranks], starts[ranks];
    for (int r = 0; r < ranks; r++) {
        range block = block_of(count, r);
        starts[r] = block.begin * width;
        lengths[r] = (block.end - block.begin) * width;
    }
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DOUBLE, array, lengths, starts, MPI_DOUBLE, MPI_COMM_WORLD);
}

/* Irregular kernels sort this many items at a time into one bucket per owner. */
enum { BATCH = 1 << 16, MOST_RANKS = 64 };

typedef struct { int sent[MOST_RANKS], received[MOST_RANKS], starts[MOST_RANKS]; } buckets;

static inline buckets empty_buckets(void) {
    buckets b = {0};
    for (int r = 0; r < ranks; r++) b.starts[r] = r * BATCH;
    return b;
}

static inline void exchange(buckets *b, const void *out, void *in, MPI_Datatype type) {
    MPI_Alltoall(b->sent, 1, MPI_INT, b->received, 1, MPI_INT, MPI_COMM_WORLD);
    MPI_Alltoallv(out, b->sent, b->starts, type, in, b->received, b->starts, type, MPI_COMM_WORLD);
}

#endif
