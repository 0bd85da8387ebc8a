/* Breadth-first searches of a random graph, one level at a time. */
#include "bfs.h"
#include "workload.h"

enum { SEARCHES = 2 };

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 1 << 20);
    Graph graph = graph_random(n);
    Distances distance = pgas_all_alloc(n, sizeof *distance);

    uint64_t checksum = 0;
    double seconds = 0;
    for (int trial = 0; trial < SEARCHES; trial++) {
        int root = scramble(trial) % n;
        double start = pgas_time();
        search(&graph, root, distance);
        seconds += pgas_time() - start;

        validate(&graph, root, distance);
        for (size_t v = graph.mine.begin; v < graph.mine.end; v++) checksum += digest(trial * n + v, distance[v]);
        pgas_barrier();
    }
    report(pgas_here(), pgas_sum(checksum), seconds);
}
