/* What the tests in the folder above share. Each asserts its own answers, and says "ok" at its end. */
#include <assert.h>
#include <errno.h>
#include <pgas.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HERE pgas_here()
#define LOCALES pgas_locales()
#define NEXT ((HERE + 1) % LOCALES)
#define MISUSE(name) (argc > 1 && !strcmp(argv[1], name))

static inline uint64_t mix(uint64_t x) {
    x = (x + 1) * 0x9e3779b97f4a7c15u;
    return (x ^ x >> 29) * 0xd6e8feb86659fd93u >> 11;
}

enum { LAYOUTS = 5 };

/* Even blocks, uneven ones of which the first is empty, and blocks of 1, 7 and 5,000 elements. */
static inline void pgas_global *laid_out(int layout, size_t count, size_t size) {
    size_t last = LOCALES - 1, here = HERE, mine = count * here * here / (last ? last * last : 1);
    if (here > 0) mine -= count * (here - 1) * (here - 1) / (last * last);
    if (layout == 0) return pgas_all_alloc(count, size);
    if (layout == 1) return pgas_all_alloc_blocks(last ? mine : count, size);
    return pgas_all_alloc_cyclic(count, size, (size_t[]){1, 7, 5000}[layout - 2]);
}

static inline int ok(void) {
    pgas_barrier();
    if (HERE == 0) puts("ok");
    return 0;
}
