/* What generated programs use besides pgas.h. The functions that are only declared here are in support.c,
 * where the optimiser cannot see them. */
#include <pgas.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define INTEGER(type, name) typedef type name; typedef type __attribute__((may_alias, aligned(1))) any_##name;
INTEGER(uint8_t, u8)
INTEGER(uint16_t, u16)
INTEGER(uint32_t, u32)
INTEGER(uint64_t, u64)
INTEGER(int16_t, i16)
INTEGER(int32_t, i32)
INTEGER(int64_t, i64)

/* None has padding, so that every byte has a defined value. */
typedef struct { u64 a; u32 b; u16 c; u8 d, e; i32 f[2]; } record;
typedef struct { u64 a, unused[9], b; u32 c, d; } large;
typedef struct { u32 a : 5, b : 11, c : 16; } bits;
typedef struct __attribute__((packed, may_alias)) { u8 a; u32 b; u16 c; } odd, any_odd;

typedef struct node { u64 key, value; struct node pgas_global *next; } node;

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static inline int sign(int order) { return (order > 0) - (order < 0); }

#ifdef PGAS_PLAIN
#define STATIC_ARRAY(type, name, count) type *name = pgas_all_alloc(count, sizeof(type))
/* The definition itself, which takes any address. */
#undef pgas_forall
#define pgas_forall(i, begin, end, address)                        \
    for (typeof((begin) + (end) + 0L) i = (begin); i < (end); i++) \
        if (pgas_locale_of(address) == pgas_here())
#else
#define STATIC_ARRAY(type, name, count) static type pgas_global name[count]
#endif

/* Values and pointers of which the optimiser knows nothing. */
#define per_locale(...) pick((const long[]){__VA_ARGS__})
long pick(const long *values);
void pgas_global *hide(void pgas_global *pointer);
void escape(void *object);
void pgas_global *boxed(void pgas_global *pointer);

/* Everything made below is collective, goes into the program's checksum, and is freed by `finish`. */
enum storage { SPREAD, HEAP, STATIC, PRIVATE };
enum contents { BYTES, REALS, FEW_VALUES };
void pgas_global *alloc_on(int owner, size_t bytes);
void fill(void pgas_global *array, enum storage, size_t count, size_t size, enum contents, u64 seed);
void pgas_global *zeroed(size_t count, size_t size);

/* An array of which only the set of values at each index modulo `buckets` counts. */
u64 pgas_global *new_bag(size_t count, size_t buckets);

/* Integers in low..high, for this locale alone to use. */
enum home { OWN_HEAP, NEXT_HEAP, OWN_BLOCK, OTHER_BLOCKS };
enum pattern { RANDOM, FEW, ASCENDING, SOME_INVALID };
void pgas_global *new_table(enum home, size_t size, long count, long low, long high, enum pattern, u64 seed);

/* A list for this locale alone to use, whose nodes are on the next locale or on all in turn. */
node pgas_global *new_list(long count, int on_all, u64 seed);

void finish(const char *name, u64 result);

u64 far_peek(const any_u8 pgas_global *p);
void far_poke(any_u8 pgas_global *p, u64 value);

#define CALLEE __attribute__((noinline, unused)) static
CALLEE u64 near_peek(const any_u8 pgas_global *p) { return *p; }
CALLEE void near_poke(any_u8 pgas_global *p, u64 value) { *p += value; }
CALLEE u64 poke_then_peek(any_u8 pgas_global *to, const any_u8 pgas_global *from) {
    *to += 5;
    return *from;
}
CALLEE u64 weigh(const record pgas_global *p) { return p->a + 3 * (u64)p->b + p->e; }
CALLEE u64 weigh_if(const record pgas_global *p, u64 wanted) { return wanted & 1 ? p->a ^ p->c : 7; }
CALLEE u64 weigh_copy(record r) { return r.a - r.d + r.f[1]; }
CALLEE u64 write_then_weigh(record pgas_global *to, const record pgas_global *from) {
    to->b += 5;
    return from->b + from->a;
}

/* Each file of programs defines this. */
void run_programs(void);
