// Searches, lists, trees and callees read through the cache.
#include <math.h>
#include "../traffic.h"

enum { N = 60000, NODES = 4095 };

typedef struct Node { uint64_t key; struct Node pgas_global *left, *right; } Node;

KERNEL size_t search(Words a, size_t from, long step, uint64_t wanted) {
    size_t i = from;
    while (i < N && a[i] != wanted) i += step; // REMARK: cached
    return i;
}

KERNEL uint64_t jumps(Words a) {
    uint64_t at = 0;
    for (int i = 0; i < 5000; i++) at = mix(a[at] + i) % N;
    return at;
}

KERNEL uint64_t total(const Node pgas_global *node) { return node ? node->key + 3 * total(node->left) + total(node->right) : 1; }

KERNEL uint64_t pick(Words a, size_t i) {
    assert(i < N);
    return i % 3 ? a[i] : 0;
}

KERNEL void bump(Words a, size_t i) {
    if (i % 5) a[i] += i;
}

KERNEL double through_calls(Words a, pgas_range range) {
    double sum = 0;
    for (size_t i = range.begin; i < range.end; i++) {
        bump(a, i);
        sum += floor(log(pick(a, i) + 1.0));
    }
    return sum;
}

int main(void) {
    Words a = numbers(N, 1000);
    WITHIN(20, show("forward", search(a, 0, 1, 1000)));
    WITHIN(20, show("backward", search(a, N - 1, -1, 1000)));
    WITHIN(24, show("strided", search(a, 0, 61, 1000)));
    WITHIN(4, show("early", search(a, N / 2, 1, a[N / 2 + 40])));
    WITHIN(100, show("jumps", jumps(a)));
    WITHIN(40, show("calls", through_calls(a, pgas_block(N, next_locale()))));
    show_all("written", a, N);

    Node pgas_global *pgas_global *roots = pgas_all_alloc(pgas_locales(), sizeof *roots);
    Node pgas_global *nodes = roots[pgas_here()] = pgas_alloc(NODES * sizeof *nodes);
    for (int i = 0; i < NODES; i++)
        nodes[i] = i < NODES / 2 ? (Node){mix(i), &nodes[2 * i + 1], &nodes[2 * i + 2]} : (Node){.key = i};
    WITHIN(100, show("tree", total(roots[next_locale()])));
}
