/* Sets up and checks the data of generated programs, with nothing but memcpy on wide pointers. */
#include "support.h"

#include <inttypes.h>
#include <stdio.h>

typedef char pgas_global *wide;

/* What this locale adds to the checksum, and what it frees. */
static struct part { wide start; size_t bytes, first, buckets; } parts[4096];
static struct allocation { wide start; enum storage storage; } allocations[4096];
static size_t part_count, allocation_count;

static u64 scramble(u64 x) {
    x = (x + 1) * 0x9e3779b97f4a7c15u;
    x = (x ^ x >> 31) * 0xbf58476d1ce4e5b9u;
    return x ^ x >> 29;
}

static void check_later(struct part part) {
    if (part_count == sizeof parts / sizeof *parts) abort();
    parts[part_count++] = part;
}

static wide free_later(wide start, enum storage storage) {
    if (!start || allocation_count == sizeof allocations / sizeof *allocations) abort();
    allocations[allocation_count++] = (struct allocation){start, storage};
    return start;
}

static wide from_locale(int source, wide offered) {
    wide result = NULL;
    for (int root = 0; root < pgas_locales(); root++) {
        wide sent = offered;
        pgas_broadcast(&sent, sizeof sent, root);
        if (root == source) result = sent;
    }
    return result;
}

static int next_locale(void) { return (pgas_here() + 1) % pgas_locales(); }

long pick(const long *values) { return values[pgas_here()]; }
void pgas_global *hide(void pgas_global *pointer) { return pointer; }
void escape(void *object) { (void)object; }
u64 far_peek(const any_u8 pgas_global *p) { return *p; }
void far_poke(any_u8 pgas_global *p, u64 value) { *p ^= value; }

void pgas_global *boxed(void pgas_global *pointer) {
    wide box = free_later(pgas_alloc(sizeof pointer), HEAP);
    memcpy(box, &pointer, sizeof pointer);
    return box;
}

void pgas_global *alloc_on(int owner, size_t bytes) {
    wide memory = pgas_here() == owner ? free_later(pgas_alloc(bytes), HEAP) : NULL;
    pgas_broadcast(&memory, sizeof memory, owner);
    return memory;
}

void fill(void pgas_global *array, enum storage storage, size_t count, size_t size, enum contents contents, u64 seed) {
    pgas_range mine = storage == PRIVATE ? (pgas_range){0, count} : pgas_block(count, pgas_here());
    size_t bytes = (mine.end - mine.begin) * size, first = mine.begin * size;
    char *data = malloc(bytes + sizeof(u64));
    for (size_t at = 0; at < bytes; at += contents == BYTES ? sizeof(u64) : size) {
        u64 value = scramble(seed << 32 ^ (first + at));
        if (contents == FEW_VALUES) value %= 3;
        if (contents != REALS) memcpy(data + at, &value, sizeof value);
        else if (size == sizeof(float)) *(float *)(data + at) = value % 1024;
        else *(double *)(data + at) = value % 1024;
    }
    memcpy((wide)array + first, data, bytes);
    free(data);
    check_later((struct part){(wide)array + first, bytes, first, 0});
    if (storage == SPREAD || storage == PRIVATE) free_later(array, storage);
}

void pgas_global *zeroed(size_t count, size_t size) {
    wide array = free_later(pgas_all_alloc(count, size), SPREAD);
    pgas_range mine = pgas_block(count, pgas_here());
    check_later((struct part){array + mine.begin * size, (mine.end - mine.begin) * size, mine.begin * size, 0});
    return array;
}

u64 pgas_global *new_bag(size_t count, size_t buckets) {
    u64 pgas_global *bag = zeroed(count, sizeof *bag);
    parts[part_count - 1].buckets = buckets;
    return bag;
}

static wide table_memory(enum home home, size_t size, long count) {
    if (home == OWN_HEAP) return free_later(pgas_alloc(count * size + 1), HEAP);
    long most = pgas_max(count) + 1;
    if (home == NEXT_HEAP) return from_locale(next_locale(), free_later(pgas_alloc(most * size), HEAP));
    wide array = free_later(pgas_all_alloc(most * (pgas_locales() + (home == OTHER_BLOCKS)), size), SPREAD);
    return array + size * (home == OWN_BLOCK ? pgas_here() * most : next_locale() * most + most / 2);
}

static long table_entry(long i, long count, long low, long high, enum pattern pattern, u64 random) {
    long length = high - low, invalid[] = {-1, low - 1, high, INT32_MAX, 0x7000000070000000};
    if (pattern == FEW) return low + scramble(random % 5) % length;
    if (pattern == ASCENDING) return low + (i * length + random % length) / count;
    if (pattern == SOME_INVALID && random >> 62 == 0) return invalid[random % 5];
    return low + random % length;
}

void pgas_global *new_table(enum home home, size_t size, long count, long low, long high, enum pattern pattern,
                            u64 seed) {
    wide table = table_memory(home, size, count);
    char *data = malloc(count * size + sizeof(long));
    for (long i = 0; i < count; i++) {
        long entry = table_entry(i, count, low, high, pattern, scramble(seed << 32 ^ pgas_here() << 24 ^ i));
        memcpy(data + i * size, &entry, sizeof entry);
    }
    memcpy(table, data, count * size);
    free(data);
    check_later((struct part){table, count * size, 0, 0});
    return table;
}

node pgas_global *new_list(long count, int on_all, u64 seed) {
    node pgas_global *pools[] = {(node pgas_global *)table_memory(NEXT_HEAP, sizeof(node), count),
                                 (node pgas_global *)table_memory(OTHER_BLOCKS, sizeof(node), count),
                                 (node pgas_global *)table_memory(OWN_HEAP, sizeof(node), count)};
    node pgas_global *head = NULL;
    for (long i = 0; i < count; i++) {
        node made = {scramble(seed << 32 ^ i), i, head};
        head = pools[on_all ? made.key % 3 : 0] + (seed % 2 ? i : i * 1000003 % count);
        memcpy(head, &made, sizeof made);
    }
    return head;
}

static u64 digest(struct part part) {
    size_t words = (part.bytes + sizeof(u64) - 1) / sizeof(u64);
    u64 *data = calloc(words + 1, sizeof *data), sum = 0;
    memcpy(data, part.start, part.bytes);
    for (size_t i = 0; i < words; i++) {
        size_t position = part.first / sizeof(u64) + i;
        sum += scramble(data[i] + scramble(part.buckets ? position % part.buckets : position));
    }
    free(data);
    return sum;
}

void finish(const char *name, u64 result) {
    pgas_barrier();
    u64 sum = scramble(result + scramble(pgas_here()));
    for (size_t i = 0; i < part_count; i++) sum += (2 * i + 1) * digest(parts[i]);
    sum = pgas_sum(sum);
    if (pgas_here() == 0) printf("%s %016" PRIx64 "\n", name, sum);
    fflush(stdout);

    for (size_t i = 0; i < allocation_count; i++) {
        struct allocation it = allocations[i];
        if (it.storage == SPREAD) pgas_all_free(it.start);
        else if (it.storage == HEAP) pgas_free(it.start);
        else free((void *)it.start);
    }
    part_count = allocation_count = 0;
}

int main(void) { run_programs(); }
