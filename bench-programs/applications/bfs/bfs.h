#ifndef BFS_H
#define BFS_H

#include <pgas.h>
#include <stdatomic.h>

typedef struct {
    int degree;
    int pgas_global *neighbours;
} Vertex;

/* A directed graph. Each vertex's list of neighbours is on the locale that has the vertex. */
typedef struct {
    size_t order;
    pgas_range mine;
    Vertex pgas_global *vertices;
} Graph;

Graph graph_random(size_t order);

enum { UNREACHED = -1 };
typedef atomic_int pgas_global *Distances;

void search(const Graph *graph, int root, Distances distance);
void validate(const Graph *graph, int root, Distances distance);

#endif
