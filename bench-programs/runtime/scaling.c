/* Counts what the busiest locale sends and holds, to show how that grows with the job. Run it with one locale a
 * node, over TCP. */
#include <dirent.h>
#include <malloc.h>
#include <mpi.h>
#include <pgas.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static _Atomic long messages, bytes;

/* Everything that the runtime sends comes through here. */
int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request *request) {
    messages++;
    bytes += count;
    return PMPI_Isend(data, count, type, to, tag, comm, request);
}

static long sockets(void) {
    long count = 0;
    DIR *folder = opendir("/proc/self/fd");
    for (struct dirent *entry; (entry = readdir(folder));) {
        char target[16] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0)
            count += strncmp(target, "socket:", 7) == 0;
    }
    closedir(folder);
    return count;
}

static void report(const char *name) {
    long sent = messages, sent_bytes = bytes, open = sockets();
    struct mallinfo2 heap = mallinfo2();
    sent = pgas_max(sent), sent_bytes = pgas_max(sent_bytes), open = pgas_max(open);
    size_t held = pgas_max(heap.uordblks + heap.hblkhd);
    if (pgas_here() == 0)
        printf("%-16s %4ld messages %7ld bytes %4ld sockets %6zu KB from malloc\n", name, sent, sent_bytes, open, held >> 10);
    messages = bytes = 0;
}

int main(void) {
    int here = pgas_here(), locales = pgas_locales();
    report("start");
    pgas_barrier();
    report("barrier");
    (void)pgas_sum(1.0);
    report("sum");
    volatile long pgas_global *words = pgas_all_alloc(locales, sizeof *words);
    report("pgas_all_alloc");
    for (int step = 1; step < locales; step++) (void)words[(here + step) % locales];
    pgas_barrier();
    report("read from all");
}
