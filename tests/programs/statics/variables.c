// The last locale writes, and every locale reads.
// FLAGS: -O2 -g -fcommon
// FLAGS: -O0 -fcommon -fno-pic -no-pie
// FLAGS: -O2 -fcommon -fPIC -fdata-sections -Wl,--gc-sections
// SOURCES: inputs/other.c
// SHAPES: 1 2x2
// OUTPUT: done
#include "../inputs/far.h"

typedef struct Link {
    int value;
    struct Link pgas_global *next;
} Link;
typedef struct __attribute__((packed)) {
    char tag;
    int pgas_global *pointer;
} Packed;

int pgas_global table[4] = {10, 11, 12, 13}, tentative, overridden = 2;
static int pgas_global same_name = 30;
extern int pgas_global *into_table, another_name __attribute__((alias("tentative")));
extern long pgas_global defined_there;
extern const short pgas_global constant_there[];
extern int pgas_global absent __attribute__((weak));
int bump_there(void);

// LLVM would shrink this to one bit.
static long pgas_global two_values;
static _Alignas(64) char pgas_global aligned[3] = "ab";
__attribute__((used)) static int pgas_global unused = 4;
static _Atomic int pgas_global arrivals;
static const int pgas_global squares[] = {0, 1, 4, 9, 16};

static Link pgas_global ring[2] = {{1, &ring[1]}, {2, &ring[0]}};
static int pgas_global *const ends[] = {table, 0, table + 4};
static Packed packed = {'p', &table[1]};
static uintptr_t as_integer = (uintptr_t)&table[3];
static int private = 8;
static int pgas_global *to_private = (int pgas_global *)&private, *null = (int pgas_global *)(int *)0;
static const char pgas_global *to_literal = (const char pgas_global *)"text";

APART int next_ticket(void) {
    static int pgas_global ticket = 100;
    return ticket++;
}

APART int pgas_global *choose(int which) { return which == 1 ? &table[1] : which ? &same_name : &tentative; }

int main(int argc, char **argv) {
    arrivals++;
    if (pgas_here() == pgas_locales() - 1) {
        two_values = 1l << 40;
        table[2] += bump_there();
        defined_there += next_ticket();
        ring[0].next->value = 7;
    }
    pgas_barrier();
    assert(arrivals == pgas_locales() && pgas_locale_of(&arrivals) == 0 && pgas_locale_of(squares) == 0);
    assert(two_values == 1l << 40 && *into_table == 34 && defined_there == 1100 && constant_there[argc] == 6);
    assert(tentative == 1 && &another_name == &tentative && !&absent && same_name == 30);
    assert(ring[1].value == 7 && ring[1].next->next == &ring[1]);
    assert(ends[argc + 1] - ends[0] == 4 && !ends[argc] && *packed.pointer == 11);
    assert(*(int pgas_global *)as_integer == 13 && (uintptr_t)aligned % 64 == 0 && !strcmp(aligned, "ab"));
    assert(*to_private == 8 && !null && to_literal[1] == 'e');
    assert(*choose(argc) == 11 && *choose(2) == 30);
    struct {
        int pgas_global *pointers[3];
    } local = {{&table[0], &table[1], &same_name}};
    assert(*local.pointers[argc + 1] == 30);
    SENDS(0, squares, assert(squares[argc + 2] == 9));
    if (pgas_here() == 0) {
        int *plain = (int *)&table[1];
        assert(*plain == 11 && (int pgas_global *)plain == packed.pointer && next_ticket() == 101);
        puts("done");
    }
    pgas_barrier();
}
