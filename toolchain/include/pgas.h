/* Pointers that reach across the processes of a job. Every locale (process) runs main. */
#ifndef PGAS_H
#define PGAS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A pointer to a type with this qualifier is a wide pointer: it can point into any locale. */
#define pgas_global __attribute__((address_space(100)))

/* ---- Locales ---- */

/* This locale, from 0, and how many there are. */
int pgas_here(void) __attribute__((__const__, __nothrow__));
int pgas_locales(void) __attribute__((__const__, __nothrow__));

/* Monotonic seconds. */
double pgas_time(void) __attribute__((__nothrow__));

/* Ends the whole job with this status. Streams are flushed, but atexit handlers do not run. */
void pgas_exit(int status) __attribute__((__noreturn__, __nothrow__));

/* How many requests for data this locale has sent to other nodes. Collectives do not count. */
size_t pgas_messages(void) __attribute__((__nothrow__));

/* ---- Memory. It starts zeroed. An allocation that cannot be had gives NULL and sets errno. ---- */

/* Collective. One 64-byte aligned array, in blocks of ceil(count / locales) elements. */
void pgas_global *pgas_all_alloc(size_t count, size_t size) __attribute__((__nothrow__));
void pgas_all_free(void pgas_global *array) __attribute__((__nothrow__));

typedef struct pgas_range {
    size_t begin, end;
} pgas_range;

/* The elements of such an array that a locale owns, perhaps none. */
static __inline__ __attribute__((__unused__)) pgas_range pgas_block(size_t count, int locale) {
    size_t locales = (size_t)pgas_locales();
    size_t each = count / locales + (count % locales != 0);
    pgas_range block;
    block.begin = each * (size_t)locale < count ? each * (size_t)locale : count;
    block.end = each < count - block.begin ? block.begin + each : count;
    return block;
}

/* Memory on this locale, aligned for its size up to 64. Any locale may use or free it. */
void pgas_global *pgas_alloc(size_t bytes) __attribute__((__nothrow__));
void pgas_free(void pgas_global *object) __attribute__((__nothrow__));

/* The locale that owns a byte, or -1 for NULL. */
int pgas_locale_of(const volatile void pgas_global *pointer) __attribute__((__nothrow__));

/* A plain pointer to a byte if it is on this node, else NULL. */
void *pgas_local(const volatile void pgas_global *pointer) __attribute__((__nothrow__));

/* ---- Collectives. Every locale makes the same calls in the same order, and each one is a barrier. ---- */

void pgas_barrier(void) __attribute__((__nothrow__));
void pgas_broadcast(void *data, size_t bytes, int root) __attribute__((__nothrow__));

/* For any arithmetic type, promoted as by +. Values are combined in the order of the locales, and every
 * locale gets the same result. */
#define pgas_sum(value) PGAS_REDUCE_(value, 0, pgas_result_ + *pgas_next_)
#define pgas_min(value) PGAS_REDUCE_(value, 1, *pgas_next_ < pgas_result_ ? *pgas_next_ : pgas_result_)
#define pgas_max(value) PGAS_REDUCE_(value, 2, *pgas_next_ > pgas_result_ ? *pgas_next_ : pgas_result_)

/* ---- The rest serves the macros, and is not for programs to use. ---- */

const void *pgas_operands_(const void *mine, size_t bytes, int reduction, int type_class)
    __attribute__((__nothrow__));

#define PGAS_REDUCE_(value, reduction, combined)                                                   \
    __extension__({                                                                                \
        __typeof__((value) + 0) pgas_result_ = (value);                                            \
        const __typeof__(pgas_result_) *pgas_next_ = (const __typeof__(pgas_result_) *)pgas_operands_( \
            &pgas_result_, sizeof pgas_result_, reduction, __builtin_classify_type(pgas_result_)); \
        int pgas_left_ = pgas_locales();                                                           \
        for (pgas_result_ = *pgas_next_++; --pgas_left_; pgas_next_++) pgas_result_ = combined;    \
        pgas_result_;                                                                              \
    })

/* Calls that can be given a bad pointer say where they stand. */
struct pgas_site_ {
    const char *file;
    unsigned line, column, techniques, others;
};

#define PGAS_SITE_                                                                  \
    __extension__({                                                                 \
        static const struct pgas_site_ pgas_this_site_ = {__FILE__, __LINE__, 0, 0, 0}; \
        &pgas_this_site_;                                                           \
    })

void pgas_all_free_at_(void pgas_global *, const struct pgas_site_ *) __attribute__((__nothrow__));
void pgas_free_at_(void pgas_global *, const struct pgas_site_ *) __attribute__((__nothrow__));
int pgas_locale_of_at_(const volatile void pgas_global *, const struct pgas_site_ *) __attribute__((__nothrow__));

#define pgas_all_free(array) pgas_all_free_at_(array, PGAS_SITE_)
#define pgas_free(object) pgas_free_at_(object, PGAS_SITE_)
#define pgas_locale_of(pointer) pgas_locale_of_at_(pointer, PGAS_SITE_)

#ifdef __cplusplus
}
#endif

#endif
