/* Uses MPI and wide pointers together. */
#include <mpi.h>
#include "check.h"

int main(int argc, char **argv) {
    int rank, size, sum, level;
    long pgas_global *array = pgas_all_alloc(pgas_locales(), sizeof *array);
    if (CASE("thread")) {
        CHECK(MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level) == MPI_SUCCESS);
        CHECK(level == MPI_THREAD_MULTIPLE);
    } else {
        CHECK(MPI_Init(&argc, &argv) == MPI_SUCCESS);
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    CHECK(size == pgas_locales());

    /* A receive that matches anything must not take the runtime's messages, and an owner that is blocked in MPI
     * must answer. */
    int token = 0;
    if (rank > 0) MPI_Recv(&token, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(token++ == rank);
    array[next_locale()] = 5;
    if (rank + 1 < size) MPI_Send(&token, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(sum == pgas_sum(pgas_here()));

    int finalized;
    CHECK(MPI_Finalized(&finalized) == MPI_SUCCESS && !finalized);
    CHECK(MPI_Finalize() == MPI_SUCCESS);
    CHECK(MPI_Finalized(&finalized) == MPI_SUCCESS && finalized);
    CHECK(pgas_sum(array[next_locale()]) == 5 * size);
    puts("ok");
}
