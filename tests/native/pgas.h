/* pgas.h for plain clang: locales are forked processes and wide pointers are ordinary pointers into one
 * shared mapping. A program built with this header and pgas.c gives the reference answer and the
 * reference time. A static pgas_global variable is not shared here: each locale has its own. */
#ifndef PGAS_H
#define PGAS_H

#include <stddef.h>

#define PGAS_PLAIN 1
#define pgas_global

typedef struct { size_t begin, end; } pgas_range;

__attribute__((const)) int pgas_here(void);
__attribute__((const)) int pgas_locales(void);

void *pgas_all_alloc(size_t count, size_t size);
void pgas_all_free(void *array);
void *pgas_alloc(size_t bytes);
void pgas_free(void *object);

int pgas_locale_of(const volatile void *pointer);
static inline void *pgas_local(const volatile void *pointer) { return (void *)pointer; }

static inline pgas_range pgas_block(size_t count, int locale) {
    size_t each = count / pgas_locales() + (count % pgas_locales() != 0);
    size_t begin = each * locale, end = begin + each;
    return (pgas_range){begin < count ? begin : count, end < count ? end : count};
}

void pgas_barrier(void);
void pgas_broadcast(void *data, size_t bytes, int root);

#define PGAS_REDUCE_(value, combined) __extension__({                 \
    __typeof__((value) + 0) pgas_own_ = (value), pgas_a_ = pgas_own_; \
    pgas_broadcast(&pgas_a_, sizeof pgas_a_, 0);                      \
    for (int pgas_k_ = 1; pgas_k_ < pgas_locales(); pgas_k_++) {      \
        __typeof__(pgas_own_) pgas_b_ = pgas_own_;                    \
        pgas_broadcast(&pgas_b_, sizeof pgas_b_, pgas_k_);            \
        pgas_a_ = (combined);                                         \
    }                                                                 \
    pgas_a_; })
#define pgas_sum(value) PGAS_REDUCE_(value, pgas_a_ + pgas_b_)
#define pgas_min(value) PGAS_REDUCE_(value, pgas_b_ < pgas_a_ ? pgas_b_ : pgas_a_)
#define pgas_max(value) PGAS_REDUCE_(value, pgas_b_ > pgas_a_ ? pgas_b_ : pgas_a_)

/* Of the rest of the interface, what the benchmarks use. */
void *pgas_all_alloc_blocks(size_t my_count, size_t size);
void *pgas_all_alloc_cyclic(size_t count, size_t size, size_t block);
void *pgas_all_alloc_like_(const void *model, size_t unit, size_t size);
pgas_range pgas_range_of_(const void *array, size_t unit, int locale);
#define pgas_all_alloc_like(model, size) pgas_all_alloc_like_(model, sizeof *(model), size)
#define pgas_range_of(array, locale) pgas_range_of_(array, sizeof *(array), locale)
#define pgas_own_block(array) ((array) + pgas_range_of(array, pgas_here()).begin)

/* Here the address must be that of element i of an array. */
pgas_range pgas_run_(const void *first, size_t unit, size_t from, size_t end);
#define pgas_forall(i, from, limit, address)                                                                \
    for (pgas_range pgas_run_##i = {0, from}; pgas_run_##i.begin != (size_t)-1 && pgas_run_##i.end < (limit) && \
         __extension__({ size_t i = 0; pgas_run_##i = pgas_run_(address, sizeof *(address), pgas_run_##i.end, limit); 1; });) \
        for (size_t i = pgas_run_##i.begin; (pgas_run_##i.begin = -(size_t)(i < pgas_run_##i.end)); i++)

void pgas_all_gather(const void *mine, size_t bytes, void *all);
#define pgas_prefix_sum(value) __extension__({                                        \
    __typeof__((value) + 0) pgas_own_ = (value), pgas_all_[pgas_locales()], pgas_a_ = 0; \
    pgas_all_gather(&pgas_own_, sizeof pgas_own_, pgas_all_);                         \
    for (int pgas_k_ = 0; pgas_k_ < pgas_here(); pgas_k_++) pgas_a_ += pgas_all_[pgas_k_]; \
    pgas_a_; })
#define pgas_sum_each(data, count) \
    for (size_t pgas_at_ = 0; pgas_at_ < (count); pgas_at_++) (data)[pgas_at_] = pgas_sum((data)[pgas_at_])
void pgas_all_sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *));
int pgas_all_read(const char *path, size_t offset, void *array, size_t bytes);

/* The receiver runs calls inside its own pgas_on_async and barriers. Their payload is 16 bytes, and they make none. */
typedef void pgas_function(const void *payload, size_t bytes, void *result);
void pgas_on_async(int locale, pgas_function *function, const void *payload, size_t bytes);

double pgas_time(void);
__attribute__((noreturn)) void pgas_exit(int status);
static inline size_t pgas_messages(void) { return 0; }

#endif
