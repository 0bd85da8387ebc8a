// FLAGS: -O2 -g -fno-pgas-cache -fno-pgas-bulk -fno-pgas-batch
// FLAGS: -O3
// SHAPES: 1 2x1
#include <assert.h>
#include <pgas.h>
#include <stdio.h>

#define CALLED __attribute__((noinline))
typedef struct Node {
    double x, y, z;
    char tag;
    struct Node pgas_global *next;
} Plain;
typedef Plain pgas_global Node;
typedef struct {
    long parts[5];
} Large;

CALLED static double square(const Node *p) {
    return p->x * p->x + p->y * p->y + p->z * p->z; // REMARK: promoted from `square` to its callers
}
CALLED double exported(Node *p, signed char bias) { return p->tag + p->next->y + bias; }
CALLED static Large in_memory(Large in, Node *p) { return in.parts[2] += p->tag, in; }
CALLED static double recursive(Node *p, int n) { return p->x + (n ? 2 * recursive(p->next, n - 1) / p->y : 0); }
CALLED static double both(Node *p, Node *q) { return square(p) - square(q); }
CALLED static double overwritten(Node *p, double pgas_global *q) {
    *q = 100;
    return p->x; // NO-REMARK: promoted
}

double (*volatile indirect)(Node *, signed char) = exported;

CALLED double given_itself(Node *p, void *function) {
    return p->y + (function == (void *)indirect); // REMARK: promoted from `given_itself`
}

int main(void) {
    enum { COUNT = 8 };
    Node *nodes = pgas_all_alloc(COUNT, sizeof *nodes);
    if (pgas_here() == 0)
        for (int i = 0; i < COUNT; i++) nodes[i] = (struct Node){i, i + 1, i + 2, -i, &nodes[(i + 3) % COUNT]};
    pgas_barrier();
    if (pgas_here() == 0) {
        Node *last = &nodes[COUNT - 1];
        size_t before = pgas_messages();
        double joined = square(last) + last->tag;
        assert(pgas_messages() - before <= 1);

        double sum = 0;
        before = pgas_messages();
        for (int i = 0; i < 50 * pgas_locales(); i++) sum = sum / 2 + square(last);
        assert(pgas_messages() - before <= 1);

        printf("%g %g %g %g\n", joined, sum, exported(last, -3), indirect(last, -4));
        printf("%ld\n", in_memory((Large){{1, 2, 3, 4, 5}}, last).parts[2]);
        printf("%g %g\n", recursive(last, 9), both(last, nodes));
        printf("%g\n", given_itself(last, (void *)given_itself));
        printf("%g\n", overwritten(last, &last->x));
    }
    pgas_barrier();
}
