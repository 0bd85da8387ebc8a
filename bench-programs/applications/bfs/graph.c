#include "bfs.h"
#include "workload.h"

/* A few vertices have far more edges than the rest. */
static int degree_of(size_t v) { return 1 + scramble(v) % (v % 64 == 0 ? 200 : 16); }

Graph graph_random(size_t order) {
    Graph graph = {order, pgas_block(order, pgas_here()), pgas_all_alloc(order, sizeof(Vertex))};
    size_t edges = 0;
    for (size_t v = graph.mine.begin; v < graph.mine.end; v++) edges += degree_of(v);
    int pgas_global *next = pgas_alloc((edges + 1) * sizeof *next);
    for (size_t v = graph.mine.begin; v < graph.mine.end; v++) {
        graph.vertices[v] = (Vertex){degree_of(v), next};
        for (int k = 0; k < graph.vertices[v].degree; k++) *next++ = scramble(v << 8 | k) % order;
    }
    pgas_barrier();
    return graph;
}
