#include "../check.h"
#include "bfs.h"

/* Distances are right if no edge skips a level and every vertex reached has an edge from the level before. */
void validate(const Graph *graph, int root, Distances distance) {
    int pgas_global *level = pgas_all_alloc(graph->order, sizeof *level);
    atomic_int pgas_global *parents = pgas_all_alloc(graph->order, sizeof *parents);
    for (size_t v = graph->mine.begin; v < graph->mine.end; v++) level[v] = distance[v];
    pgas_barrier();

    size_t skips = 0;
    for (size_t v = graph->mine.begin; v < graph->mine.end; v++) {
        if (level[v] == UNREACHED) continue;
        for (int k = 0; k < graph->vertices[v].degree; k++) {
            int w = graph->vertices[v].neighbours[k];
            if (level[w] == UNREACHED || level[w] > level[v] + 1) skips++;
            if (level[w] == level[v] + 1) atomic_fetch_add_explicit(&parents[w], 1, memory_order_relaxed);
        }
    }
    check(pgas_sum(skips) == 0, "no edge skips a level");
    check(level[root] == 0, "the root is at distance 0");
    for (size_t v = graph->mine.begin; v < graph->mine.end; v++)
        check(v == (size_t)root || level[v] == UNREACHED || parents[v] > 0, "every vertex reached has a parent");
    pgas_all_free(parents);
    pgas_all_free(level);
}
