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

double pgas_time(void);
__attribute__((noreturn)) void pgas_exit(int status);
static inline size_t pgas_messages(void) { return 0; }

#endif
