#ifndef SOLVER_H
#define SOLVER_H

#include "../text.h"

typedef struct { uint32_t row, column; double value; } Entry;

/* The entries of a square matrix that this locale has read, counted from 0. */
typedef struct { size_t order, count; Entry *entries; } Listing;

/* Collective. A symmetric matrix gets both of its triangles. */
Listing read_market(Text *text);
Listing make_up_matrix(size_t order);

/* Compressed sparse rows. Each locale has about as many entries, and each entry lives with its row. */
typedef struct { size_t begin, end; double diagonal; } Row;
typedef struct {
    size_t order, count;
    Row pgas_global *rows;
    uint32_t pgas_global *columns;
    double pgas_global *values;
} Matrix;

/* Collective. Frees the listing. */
Matrix assemble(Listing listing);

static inline void *or_stop(void *memory) {
    if (memory) return memory;
    perror("solver");
    pgas_exit(1);
}

#endif
