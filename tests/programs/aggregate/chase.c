// A list walk takes one round trip a node, and one a field when nothing is optimised.
// FLAGS: -O2 -fno-pgas-cache -DTRIPS=1
// FLAGS: -O2 -fno-pgas-opt -DTRIPS=4
// SHAPES: 2x1
#include "../inputs/far.h"

typedef struct Node {
    uint64_t key, weight, tag;
    struct Node pgas_global *next;
} Node;

APART uint64_t walk(Node pgas_global *node) {
    uint64_t sum = 0;
    for (; node; node = node->next) sum += node->key * node->weight + node->tag;
    return sum;
}

int main(void) {
    enum { COUNT = 50 };
    Node pgas_global *pool = far_alloc(COUNT * sizeof *pool), *head = 0;
    if (pgas_here() == 0) {
        for (int i = 0; i < COUNT; i++) {
            pool[i * 7 % COUNT] = (Node){i, i % 9, 3 * i, head};
            head = &pool[i * 7 % COUNT];
        }
        SENDS(TRIPS * COUNT, pool, printf("%lu\n", walk(head)));
    }
    pgas_barrier();
}
