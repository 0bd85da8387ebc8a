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
static __inline__ pgas_range pgas_block(size_t count, int locale) {
    size_t locales = (size_t)pgas_locales();
    size_t each = count / locales + (count % locales != 0);
    pgas_range block;
    block.begin = each * (size_t)locale < count ? each * (size_t)locale : count;
    block.end = each < count - block.begin ? block.begin + each : count;
    return block;
}

/* Collective. An array in which each locale owns as many elements as it asks for, perhaps none. */
void pgas_global *pgas_all_alloc_blocks(size_t my_count, size_t size) __attribute__((__nothrow__));

/* Collective. An array whose blocks of `block` elements are dealt round the locales. */
void pgas_global *pgas_all_alloc_cyclic(size_t count, size_t size, size_t block) __attribute__((__nothrow__));

/* Collective. An array with an element of `size` bytes for each model[i], on the same locale. */
#define pgas_all_alloc_like(model, size) pgas_all_alloc_like_(model, PGAS_UNIT_(model), size, PGAS_SITE_)

/* For an array that is not block-cyclic: the i for which a locale owns array[i], and a plain pointer to the
 * first of this locale's. */
#define pgas_range_of(array, locale) pgas_range_of_(array, PGAS_UNIT_(array), locale, PGAS_SITE_)
#define pgas_own_block(array) ((PGAS_ELEMENT_(array) *)pgas_own_block_(array, PGAS_UNIT_(array), PGAS_SITE_))

/* Memory on this locale, aligned for its size up to 64. Any locale may use or free it. */
void pgas_global *pgas_alloc(size_t bytes) __attribute__((__nothrow__));
void pgas_free(void pgas_global *object) __attribute__((__nothrow__));

/* The locale that owns a byte, or -1 for NULL. */
int pgas_locale_of(const volatile void pgas_global *pointer) __attribute__((__nothrow__));

/* A plain pointer to a byte if it is on this node, else NULL. */
void *pgas_local(const volatile void pgas_global *pointer) __attribute__((__nothrow__));

/* ---- Loops that follow ownership ---- */

/* pgas_forall(i, 0, n, &a[i]) body
 *
 * Runs the body, in order, for each i from begin up to end for which this locale owns the address. It is no
 * barrier, and `break` ends only this locale's loop. i is a size_t if a bound is, else a ptrdiff_t. The address
 * must have no side effects, and the loop must not change what it is computed from. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wvariadic-macros"
#define pgas_forall(i, begin, end, ...)                                                                 \
    for (__typeof__((begin) + (end) + (ptrdiff_t)0) pgas_next_##i = (__typeof__(pgas_next_##i))(begin), \
         pgas_end_##i = (__typeof__(pgas_next_##i))(end), pgas_first_##i = 0, pgas_in_body_##i = 0;     \
         !pgas_in_body_##i && pgas_next_##i < pgas_end_##i &&                                           \
         PGAS_FIND_RUN_(i, pgas_first_##i, pgas_next_##i, pgas_end_##i, (__VA_ARGS__));)                \
        for (__typeof__(pgas_next_##i) i = pgas_first_##i; (pgas_in_body_##i = i < pgas_next_##i); i++)
#pragma GCC diagnostic pop

/* ---- Copies that run while the program computes. Leave both ends alone until the copy is done. ---- */

typedef struct pgas_copy_ *pgas_copy;

pgas_copy pgas_get_async(void *to, const void pgas_global *from, size_t bytes)
    __attribute__((__nothrow__, __warn_unused_result__));
pgas_copy pgas_put_async(void pgas_global *to, const void *from, size_t bytes)
    __attribute__((__nothrow__, __warn_unused_result__));

/* Waits for a copy, or says whether it is done. One that is done becomes NULL. */
void pgas_wait(pgas_copy *copy) __attribute__((__nothrow__));
int pgas_done(pgas_copy *copy) __attribute__((__nothrow__));

/* ---- Locks. Waiters get them in the order in which they came. ---- */

/* It may be anywhere in wide memory, and is unlocked when it is zero. */
typedef struct pgas_mutex {
    size_t last_;
} pgas_mutex;

#define pgas_lock(mutex) pgas_lock_(mutex, PGAS_SITE_)
#define pgas_try_lock(mutex) pgas_try_lock_(mutex, PGAS_SITE_)
#define pgas_unlock(mutex) pgas_unlock_(mutex, PGAS_SITE_)

/* ---- Remote calls. A locale runs them one at a time, on a thread that is not the program's. ---- */

/* It gets a copy of the payload, and zeroed room for the result, or NULL if none is wanted. */
typedef void pgas_function(const void *payload, size_t bytes, void *result);

/* Runs a function on a locale, and waits for its result. */
void pgas_on(int locale, pgas_function *function, const void *payload, size_t bytes, void *result,
             size_t result_bytes) __attribute__((__nothrow__));

/* Does not wait. Calls are sent many at a time, and have run by the end of the next collective. */
static __inline__ void pgas_on_async(int locale, pgas_function *function, const void *payload, size_t bytes);

/* Waits for the calls that this locale has made. */
void pgas_on_wait(void) __attribute__((__nothrow__));

/* ---- Collectives. Every locale makes the same calls in the same order, and each one is a barrier. ---- */

void pgas_barrier(void) __attribute__((__nothrow__));
void pgas_broadcast(void *data, size_t bytes, int root) __attribute__((__nothrow__));

/* A barrier in two halves, with no collective between them. The end waits until every locale has begun. */
void pgas_barrier_begin(void) __attribute__((__nothrow__));
void pgas_barrier_end(void) __attribute__((__nothrow__));

/* Fills `all` with each locale's bytes in turn. */
void pgas_all_gather(const void *mine, size_t bytes, void *all) __attribute__((__nothrow__));

/* Sends the first counts[0] elements to locale 0, the next counts[1] to locale 1, and so on. Gives what arrives,
 * in the order of the senders, for the caller to free. `received`, unless NULL, gets each sender's count. */
void *pgas_all_to_all(const void *elements, const size_t *counts, size_t size, size_t *received)
    __attribute__((__nothrow__));

/* Sorts as qsort does, and keeps equal elements in their order. */
void pgas_all_sort(void pgas_global *array, size_t count, size_t size, int (*compare)(const void *, const void *))
    __attribute__((__nothrow__));

/* Move bytes between a file and wide memory, each locale its own part. They give 0, or -1 and the same errno on
 * every locale: ENODATA if the file is too short. A write creates the file if need be, and never shortens it. */
int pgas_all_read(const char *path, size_t offset, void pgas_global *array, size_t bytes) __attribute__((__nothrow__));
int pgas_all_write(const char *path, size_t offset, const void pgas_global *array, size_t bytes)
    __attribute__((__nothrow__));

/* For any arithmetic type, promoted as by +. Values are combined in the order of the locales, and every
 * locale gets the same result. */
#define pgas_sum(value) PGAS_REDUCE_(value, 0, pgas_result_ + *pgas_next_)
#define pgas_min(value) PGAS_REDUCE_(value, 1, *pgas_next_ < pgas_result_ ? *pgas_next_ : pgas_result_)
#define pgas_max(value) PGAS_REDUCE_(value, 2, *pgas_next_ > pgas_result_ ? *pgas_next_ : pgas_result_)

/* The same for each element of a private array, in place. */
#define pgas_sum_each(data, count) PGAS_REDUCE_EACH_(data, count, 0, *pgas_into_ + *pgas_next_)
#define pgas_min_each(data, count) PGAS_REDUCE_EACH_(data, count, 2, *pgas_next_ < *pgas_into_ ? *pgas_next_ : *pgas_into_)
#define pgas_max_each(data, count) PGAS_REDUCE_EACH_(data, count, 4, *pgas_next_ > *pgas_into_ ? *pgas_next_ : *pgas_into_)

/* The same with the program's own operator, which combines one element into another. */
void pgas_reduce(void *data, size_t count, size_t size, void (*combine)(void *into, const void *next))
    __attribute__((__nothrow__));

/* The sum over the locales before this one. */
#define pgas_prefix_sum(value)                                                                         \
    __extension__({                                                                                    \
        __typeof__((value) + 0) pgas_before_ = (value);                                                \
        const __typeof__(pgas_before_) *pgas_term_ = (const __typeof__(pgas_before_) *)pgas_operands_( \
            &pgas_before_, sizeof pgas_before_, 3, __builtin_classify_type(pgas_before_));             \
        int pgas_terms_ = pgas_here();                                                                 \
        for (pgas_before_ = 0; pgas_terms_--; pgas_term_++) pgas_before_ += *pgas_term_;               \
        pgas_before_;                                                                                  \
    })

/* Replaces each of the first `count` elements of an array that is not block-cyclic by the sum of those before
 * it, and gives the sum of all. */
#define pgas_all_prefix_sum(array, count)                                          \
    __extension__({                                                                \
        __typeof__(&*(array)) pgas_array_ = (array);                               \
        size_t pgas_count_ = (count), pgas_at_;                                    \
        pgas_range pgas_mine_ = pgas_range_of(pgas_array_, pgas_here());           \
        PGAS_ELEMENT_(pgas_array_) pgas_total_ = 0, pgas_so_far_, pgas_own_;       \
        if (pgas_mine_.end > pgas_count_) pgas_mine_.end = pgas_count_;            \
        pgas_barrier();                                                            \
        for (pgas_at_ = pgas_mine_.begin; pgas_at_ < pgas_mine_.end; pgas_at_++)   \
            pgas_total_ += pgas_array_[pgas_at_];                                  \
        pgas_so_far_ = (__typeof__(pgas_total_))pgas_prefix_sum(pgas_total_);      \
        for (pgas_at_ = pgas_mine_.begin; pgas_at_ < pgas_mine_.end; pgas_at_++) { \
            pgas_own_ = pgas_array_[pgas_at_];                                     \
            pgas_array_[pgas_at_] = pgas_so_far_;                                  \
            pgas_so_far_ += pgas_own_;                                             \
        }                                                                          \
        pgas_sum(pgas_total_);                                                     \
    })

/* Not collective. Stores an MPI_Comm in which each locale's rank is its number, and gives 0; or gives -1 if no
 * MPI launcher started the job. */
int pgas_mpi_comm(void *comm) __attribute__((__nothrow__));

/* ---- The rest serves the macros, and is not for programs to use. ---- */

/* Gives every locale's operand in turn. The last two arguments only name the call, should the locales differ. */
const void *pgas_operands_(const void *mine, size_t bytes, int reduction, int type_class)
    __attribute__((__nothrow__));

#define PGAS_REDUCE_(value, reduction, combined)                                                       \
    __extension__({                                                                                    \
        __typeof__((value) + 0) pgas_result_ = (value);                                                \
        const __typeof__(pgas_result_) *pgas_next_ = (const __typeof__(pgas_result_) *)pgas_operands_( \
            &pgas_result_, sizeof pgas_result_, reduction, __builtin_classify_type(pgas_result_));     \
        int pgas_left_ = pgas_locales();                                                               \
        for (pgas_result_ = *pgas_next_++; --pgas_left_; pgas_next_++) pgas_result_ = combined;        \
        pgas_result_;                                                                                  \
    })

/* Calls that can be given a bad pointer say where they stand. */
struct pgas_site_ {
    const char *file;
    unsigned line, column, techniques, others;
};

#define PGAS_SITE_                                                                      \
    __extension__({                                                                     \
        static const struct pgas_site_ pgas_this_site_ = {__FILE__, __LINE__, 0, 0, 0}; \
        &pgas_this_site_;                                                               \
    })

void pgas_all_free_at_(void pgas_global *, const struct pgas_site_ *) __attribute__((__nothrow__));
void pgas_free_at_(void pgas_global *, const struct pgas_site_ *) __attribute__((__nothrow__));
int pgas_locale_of_at_(const volatile void pgas_global *, const struct pgas_site_ *) __attribute__((__nothrow__));

#define pgas_all_free(array) pgas_all_free_at_(array, PGAS_SITE_)
#define pgas_free(object) pgas_free_at_(object, PGAS_SITE_)
#define pgas_locale_of(pointer) pgas_locale_of_at_(pointer, PGAS_SITE_)

/* The type that a wide pointer points to, without its qualifiers. */
#ifdef __cplusplus
extern "C++" template <class T> T *pgas_plain_(const volatile T pgas_global *);
#define PGAS_ELEMENT_(array) __typeof__(__typeof__(*pgas_plain_(array)))
#else
#define PGAS_ELEMENT_(array) __typeof_unqual__(*(array))
#endif

/* The size of what a pointer points to, which must not be void. */
#define PGAS_UNIT_(array) sizeof(PGAS_ELEMENT_(array)[1])

void pgas_global *pgas_all_alloc_like_(const volatile void pgas_global *, size_t, size_t, const struct pgas_site_ *)
    __attribute__((__nothrow__));
pgas_range pgas_range_of_(const volatile void pgas_global *, size_t, int, const struct pgas_site_ *)
    __attribute__((__const__, __nothrow__));
void *pgas_own_block_(const volatile void pgas_global *, size_t, const struct pgas_site_ *) __attribute__((__nothrow__));

void pgas_lock_(pgas_mutex pgas_global *, const struct pgas_site_ *) __attribute__((__nothrow__));
int pgas_try_lock_(pgas_mutex pgas_global *, const struct pgas_site_ *) __attribute__((__nothrow__));
void pgas_unlock_(pgas_mutex pgas_global *, const struct pgas_site_ *) __attribute__((__nothrow__));

/* Where a thread gathers its calls to one locale. One like the last adds only its payload, padded to 8 bytes. */
struct pgas_lane_ {
    pgas_function *function;
    size_t bytes;
    char *data;
    size_t length, limit;
};

struct pgas_lane_ *pgas_start_run_(int, pgas_function *, const void *, size_t) __attribute__((__cold__, __nothrow__));

static __inline__ __attribute__((__always_inline__)) void pgas_on_async(int locale, pgas_function *function,
                                                                        const void *payload, size_t bytes) {
    static __thread struct { struct pgas_lane_ *first; unsigned count; } lanes;
    if ((unsigned)locale < lanes.count) {
        struct pgas_lane_ *lane = lanes.first + locale;
        size_t start = lane->length, end = start + (bytes ? (bytes + 7) / 8 * 8 : 8);
        if (lane->function == function && lane->bytes == bytes && end <= lane->limit) {
            if (bytes) __builtin_memcpy(lane->data + start, payload, bytes);
            __atomic_store_n(&lane->length, end, __ATOMIC_RELEASE);
            return;
        }
    }
    lanes.first = pgas_start_run_(locale, function, payload, bytes);
    lanes.count = (unsigned)pgas_locales();
}

/* The compiler replaces pgas_step_ by how far the address moves from one index to the next, if that is constant
 * between multiples of 2^31. */
ptrdiff_t pgas_index_(ptrdiff_t) __attribute__((__const__, __nothrow__));
ptrdiff_t pgas_step_(ptrdiff_t, const volatile void pgas_global *) __attribute__((__const__, __nothrow__));
pgas_range pgas_run_(const volatile void pgas_global *, ptrdiff_t step, size_t count)
    __attribute__((__const__, __nothrow__));
void pgas_unowned_(const volatile void pgas_global *, const struct pgas_site_ *) __attribute__((__noreturn__, __nothrow__));

/* Moves first and next to the ends of this locale's next run of iterations, which may be empty. */
#define PGAS_FIND_RUN_(i, first, next, limit, address)                                                         \
    __extension__({                                                                                            \
        size_t pgas_left_ = (size_t)(limit) - (size_t)(next), pgas_most_ = (~(size_t)(next) & 0x7fffffff) + 1; \
        const __typeof__(next) i = (__typeof__(next))pgas_index_((ptrdiff_t)(next));                           \
        const volatile void pgas_global *pgas_address_ = address;                                              \
        pgas_range pgas_found_ = pgas_run_(pgas_address_, pgas_step_((ptrdiff_t)i, pgas_address_),             \
                                           pgas_left_ < pgas_most_ ? pgas_left_ : pgas_most_);                 \
        if (pgas_found_.end == 0) pgas_unowned_(pgas_address_, PGAS_SITE_);                                    \
        (first) = (next) + (__typeof__(next))pgas_found_.begin;                                                \
        (next) += (__typeof__(next))pgas_found_.end;                                                           \
        1;                                                                                                     \
    })

/* Each locale combines its rows into the first, which all then share. */
void *pgas_rows_(const void *data, size_t count, size_t size, int reduction, size_t *length)
    __attribute__((__nothrow__));
void pgas_share_row_(void *data, size_t count, size_t size, int reduction, void *rows) __attribute__((__nothrow__));

#define PGAS_REDUCE_EACH_(data, count, reduction, combined)                                                         \
    __extension__({                                                                                                 \
        __typeof__(*(data)) *pgas_data_ = (data), *pgas_rows_at_, *pgas_into_, *pgas_next_;                         \
        size_t pgas_count_ = (count), pgas_length_;                                                                 \
        int pgas_kind_ = (reduction) + (__builtin_classify_type(*pgas_data_) >= 8), pgas_left_;                     \
        pgas_rows_at_ = (__typeof__(pgas_data_))pgas_rows_(pgas_data_, pgas_count_, sizeof *pgas_data_,             \
                                                           pgas_kind_, &pgas_length_);                              \
        pgas_next_ = pgas_rows_at_ + pgas_length_;                                                                  \
        for (pgas_left_ = pgas_locales(); --pgas_left_;)                                                            \
            for (pgas_into_ = pgas_rows_at_; pgas_into_ < pgas_rows_at_ + pgas_length_; pgas_into_++, pgas_next_++) \
                *pgas_into_ = (__typeof__(*pgas_data_))(combined);                                                  \
        pgas_share_row_(pgas_data_, pgas_count_, sizeof *pgas_data_, pgas_kind_, pgas_rows_at_);                    \
    })

#ifdef __cplusplus
}
#endif

#endif
