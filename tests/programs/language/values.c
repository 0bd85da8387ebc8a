// First-class structs and arrays, odd widths and vectors of wide pointers, from an IR input.
// FLAGS: -O0
// FLAGS: -O2
// SOURCES: inputs/values.ll
// SHAPES: 1 2x1
// OUTPUT: 1 20 7 300 0.5 320
// OUTPUT: 20 ff000000 6
#include "../inputs/far.h"

typedef struct {
    char tag;
    int count;
    short halves[2];
    double real;
} Nested;

void store_nested(Nested pgas_global *, char, int, short, double);
int load_nested(Nested pgas_global *);
void copy_array(void pgas_global *, void pgas_global *);
void increment_three_bytes(unsigned pgas_global *);
long sum_through_vector(long *, long *);

int main(void) {
    Nested pgas_global *p = far_alloc(400), *copy = far_alloc(400);
    unsigned pgas_global *word = far_alloc(4);
    if (pgas_here() == 0) {
        int sum;
        SENDS(1, p, store_nested(p, 1, 20, 300, 0.5));
        SENDS(1, p, sum = load_nested(p));
        printf("%d %d %d %d %g %d\n", p->tag, p->count, p->halves[0], p->halves[1], p->real, sum);
        SENDS(2, p, copy_array(copy, p));
        *word = -1;
        increment_three_bytes(word);
        printf("%d %x %ld\n", copy->count, *word, sum_through_vector((long[]){1, 2}, (long[]){3, 4}));
    }
    pgas_barrier();
}
