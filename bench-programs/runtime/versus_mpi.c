/* The runtime's basic operations beside MPI's own, taking turns in one run on two locales. */
#include <mpi.h>
#include <pgas.h>
#include <stdio.h>
#include <string.h>
#include "median.h"

enum { RUNS = 9, LARGE = 256 << 20 };

static volatile long pgas_global *words;
static char pgas_global *blocks;
static char *own_block;
static double operand = 1, result;

/* Locale 0 sends this much, and locale 1 answers with a word. */
static void send_and_answer(int bytes) {
    if (pgas_here() == 0) {
        MPI_Send(own_block, bytes, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(own_block, 8, MPI_CHAR, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(own_block, bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(own_block, 8, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    }
}

static void mpi_barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }
static void mpi_sum(void) { MPI_Allreduce(&operand, &result, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }
static void mpi_round_trip(void) { send_and_answer(8); }
static void mpi_send(void) { send_and_answer(LARGE); }

static void sum(void) { result = pgas_sum(operand); }
static void get_word(void) { if (pgas_here() == 0) result = words[1]; }
static void get_block(void) { if (pgas_here() == 0) memcpy(own_block, blocks + LARGE, LARGE); }
static void put_block(void) { if (pgas_here() == 0) memcpy(blocks + LARGE, own_block, LARGE); }

static double seconds_each(void (*operation)(void), int count) {
    pgas_barrier();
    double start = pgas_time();
    for (int i = 0; i < count; i++) operation();
    return (pgas_time() - start) / count;
}

static void compare(const char *name, void (*ours)(void), void (*theirs)(void), int count) {
    double our_times[RUNS], their_times[RUNS];
    for (int run = 0; run < RUNS; run++) {
        our_times[run] = seconds_each(ours, count);
        their_times[run] = seconds_each(theirs, count);
    }
    double us = median(our_times, RUNS) * 1e6, mpi = median(their_times, RUNS) * 1e6;
    if (pgas_here() == 0) printf("%-12s %12.3f us   MPI %12.3f us   ratio %.2f\n", name, us, mpi, us / mpi);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    if (pgas_locales() != 2) return fputs("run this on two locales\n", stderr), 2;
    words = pgas_all_alloc(2, sizeof *words);
    blocks = pgas_all_alloc(2, LARGE);
    own_block = pgas_local(blocks + (size_t)pgas_here() * LARGE);
    int count = pgas_local(blocks) && pgas_local(blocks + LARGE) ? 50000 : 2000;

    compare("barrier", pgas_barrier, mpi_barrier, count);
    compare("sum", sum, mpi_sum, count);
    compare("get 8 B", get_word, mpi_round_trip, count);
    compare("get 256 MB", get_block, mpi_send, 1);
    compare("put 256 MB", put_block, mpi_send, 1);
    MPI_Finalize();
}
