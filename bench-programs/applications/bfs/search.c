#include "bfs.h"

/* Several locales may find a vertex at once, but they all write the same distance. */
static void visit(Distances distance, int v, int depth) {
    if (atomic_load_explicit(&distance[v], memory_order_relaxed) == UNREACHED)
        atomic_store_explicit(&distance[v], depth, memory_order_relaxed);
}

void search(const Graph *graph, int root, Distances distance) {
    for (size_t v = graph->mine.begin; v < graph->mine.end; v++)
        atomic_store_explicit(&distance[v], v == (size_t)root ? 0 : UNREACHED, memory_order_relaxed);
    pgas_barrier();

    size_t expanded;
    int depth = 0;
    do {
        expanded = 0;
        for (size_t v = graph->mine.begin; v < graph->mine.end; v++) {
            if (atomic_load_explicit(&distance[v], memory_order_relaxed) != depth) continue;
            for (int k = 0; k < graph->vertices[v].degree; k++)
                visit(distance, graph->vertices[v].neighbours[k], depth + 1);
            expanded++;
        }
        depth++;
    } while (pgas_sum(expanded) > 0);
}
