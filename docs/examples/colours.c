/* Follows random links to vertices, and counts the colours that it finds. */
#include <pgas.h>
#include <stdatomic.h>
#include <stdio.h>

enum { VERTICES = 1 << 22, LINKS = 1 << 15, COLOURS = 64 };

static unsigned hash(size_t x) { return (x + 1) * 0x9e3779b97f4a7c15 >> 32; }

int main(void) {
    int pgas_global *colour = pgas_all_alloc(VERTICES, sizeof *colour);
    _Atomic int pgas_global *count = pgas_all_alloc(COLOURS, sizeof *count);
    if (!colour || !count) return 1;

    pgas_range vertices = {0, pgas_here() == 0 ? VERTICES : 0};
    for (size_t v = vertices.begin; v < vertices.end; v++)
        colour[v] = hash(hash(v)) % COLOURS;
    pgas_barrier();

    pgas_range links = pgas_block(LINKS, pgas_here());
    for (size_t link = links.begin; link < links.end; link++) {
        int found = colour[hash(link) % VERTICES];
        count[found]++;
    }
    pgas_barrier();

    if (pgas_here() == 0) printf("%d links end in colour 0\n", count[0]);
}
