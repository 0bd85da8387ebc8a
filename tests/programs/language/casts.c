// FLAGS: -O2
// SHAPES: 2 2x1
// OUTPUT: 5 7 0 1
// FAILS(foreign): casts.c:13
#include "../inputs/far.h"

#include <stdlib.h>

static int private = 7;

// LLVM would make the cast whichever way the test goes, and choose afterwards.
APART int *plain_if(int pgas_global *p, int wanted) {
    return wanted ? (int *)p : 0;
}

APART int through_both(int pgas_global *wide, int *plain) {
    *plain = 1;
    *wide = 5;
    return *plain;
}

int main(int argc, char **argv) {
    int pgas_global *far = far_alloc(sizeof *far), *mine = pgas_alloc(sizeof *mine);
    if (pgas_here() == 0) {
        int pgas_global *heap = (int pgas_global *)calloc(1, sizeof *heap); // WARNING: memory from `calloc`
        int pgas_global *named = (int pgas_global *)&private;               // NO-WARNING:
        assert(!plain_if(far, argc > 1) && !plain_if(0, 1));
        printf("%d %d %d ", through_both(mine, (int *)mine), *named, *heap);
        printf("%d\n", (int pgas_global *)plain_if(mine, 1) == mine);
        free((int *)heap);
    }
    pgas_barrier();
}
