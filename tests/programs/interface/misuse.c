// OUTPUT: ok
// SHAPES: 2
#include "inputs/test.h"

static void meet(const void *payload, size_t bytes, void *result) { pgas_barrier(); }
static int equal(const void *a, const void *b) { return 0; }

int main(int argc, char **argv) {
    int pgas_global *a = pgas_all_alloc(10, sizeof *a), *object = pgas_alloc(8);
    int pgas_global *cyclic = pgas_all_alloc_cyclic(10, sizeof *a, 2);
    pgas_mutex pgas_global *mutex = pgas_alloc(sizeof *mutex);
    // FAILS(block): blocks of 0 elements
    if (MISUSE("block")) pgas_all_alloc_cyclic(10, 4, 0);
    // FAILS(blocks): mismatched collectives
    if (MISUSE("blocks")) pgas_all_alloc_cyclic(10, 4, 1 + HERE);
    // FAILS(like): not into a distributed array
    if (MISUSE("like")) pgas_all_alloc_like(object, 4);
    // FAILS(unit): no multiple of its 8-byte elements
    if (MISUSE("unit")) pgas_all_alloc_like((long pgas_global *)a, 4);
    // FAILS(range): misuse.c:21: pgas_range_of of a block-cyclic array
    if (MISUSE("range")) return pgas_range_of(cyclic, 0).end;
    // FAILS(locale): pgas_range_of for locale 2, in a job of 2
    if (MISUSE("locale")) return pgas_range_of(a, 2).end;
    // FAILS(straddle): elements straddle owners
    if (MISUSE("straddle")) pgas_own_block((long pgas_global *)a);
    // FAILS(forall): misuse.c:27: wide pointer out of range
    if (MISUSE("forall")) pgas_forall(i, 0, 12, &a[i]) fprintf(stderr, "%td\n", i);
    // FAILS(on): pgas_on_async for locale -1
    if (MISUSE("on")) pgas_on_async(-1, meet, NULL, 0);
    // FAILS(function): no function of this program
    if (MISUSE("function")) pgas_on(0, NULL, NULL, 0, NULL, 0);
    // FAILS(meet): pgas_barrier() inside a remote call
    if (MISUSE("meet")) pgas_on(NEXT, meet, NULL, 0, NULL, 0);
    // FAILS(relock): holds already
    if (MISUSE("relock")) pgas_lock(mutex), pgas_lock(mutex);
    // FAILS(unlock): does not hold
    if (MISUSE("unlock")) pgas_unlock(mutex);
    // FAILS(end): pgas_barrier_end without pgas_barrier_begin
    if (MISUSE("end")) pgas_barrier_end();
    // FAILS(between): pgas_barrier() between pgas_barrier_begin and pgas_barrier_end
    if (MISUSE("between")) pgas_barrier_begin();
    // FAILS(pointers): different pointers to pgas_all_sort
    if (MISUSE("pointers")) pgas_all_sort(object, 2, 4, equal);
    // FAILS(sort): out of range
    if (MISUSE("sort")) pgas_all_sort(a, 11, 4, equal);
    // FAILS(each): mismatched collectives
    if (MISUSE("each")) pgas_sum_each(((int[]){1, 2}), 1 + HERE);
    return ok();
}
