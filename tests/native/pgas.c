/* The calls of the plain pgas.h, on fork and one shared mapping. Addresses are never reused. */
#undef _GNU_SOURCE
#define _GNU_SOURCE
#include "pgas.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MOST_LOCALES = 64, MOST_ARRAYS = 1 << 18, PAGE = 4096 };
static const size_t ARRAY_SPACE = (size_t)64 << 30, HEAP_SPACE = (size_t)8 << 30;

/* Calls from one locale to another. */
enum { CALLS = 1 << 13 };
struct channel {
    _Alignas(128) atomic_size_t sent;
    _Alignas(128) atomic_size_t run;
    struct { pgas_function *function; uint64_t payload[2]; } calls[CALLS];
};

static struct {
    atomic_bool has_calls;
    struct channel channels[MOST_LOCALES][MOST_LOCALES];
    atomic_uint arrived, round;
    atomic_bool ended;
    char mailbox[1 << 16];
} *job;

/* Every locale makes the same collective calls, so each keeps its own copy of this list. */
static struct array {
    /* Blocks are dealt round the locales, unless `borders` says where each locale's starts. */
    size_t start, bytes, block_bytes, *borders;
} arrays[MOST_ARRAYS];
static size_t array_count, array_space_used;

static char *array_space, *heaps;
static atomic_size_t heap_used;
static int here, locales;
static pid_t children[MOST_LOCALES];

static void *map_shared(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) {
        perror("mmap");
        exit(1);
    }
    return memory;
}

/* Locale 0 ends with the status of a locale that fails, and the kernel then ends the others. */
static void reap(int options) {
    for (int locale = 1; locale < locales; locale++) {
        int status;
        if (children[locale] && waitpid(children[locale], &status, options) > 0 && (status || job->ended))
            _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
}

static void on_child_exit(int signal) {
    (void)signal;
    int saved = errno;
    reap(WNOHANG);
    errno = saved;
}

static void on_own_exit(int status, void *unused) {
    (void)unused;
    fflush(NULL);
    if (status == 0) reap(0);
}

/* A child that starts on its parent's core stays there for milliseconds, and a short benchmark would not run in
   parallel. */
static void move_to_own_core(void) {
    cpu_set_t allowed, own;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
    CPU_ZERO(&own);
    for (int core = 0, nth = here % CPU_COUNT(&allowed); nth >= 0; core++)
        if (CPU_ISSET(core, &allowed) && nth-- == 0) CPU_SET(core, &own);
    sched_setaffinity(0, sizeof own, &own);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

__attribute__((constructor(101))) static void start(void) {
    const char *count = getenv("PGAS_LOCALES");
    locales = count ? atoi(count) : 1;
    if (locales < 1 || locales > MOST_LOCALES) {
        fprintf(stderr, "PGAS_LOCALES must be from 1 to %d\n", MOST_LOCALES);
        exit(1);
    }
    job = map_shared(sizeof *job);
    array_space = map_shared(ARRAY_SPACE);
    heaps = map_shared(locales * HEAP_SPACE);
    for (int locale = 1; locale < locales; locale++) {
        children[locale] = fork();
        if (children[locale] < 0) abort();
        if (children[locale] == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            here = locale;
            move_to_own_core();
            return;
        }
    }
    move_to_own_core();
    signal(SIGCHLD, on_child_exit);
    reap(WNOHANG);
    on_exit(on_own_exit, NULL);
}

int pgas_here(void) { return here; }
int pgas_locales(void) { return locales; }

void pgas_exit(int status) {
    fflush(NULL);
    job->ended = 1;
    _exit(status);
}

double pgas_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static size_t calls_made[MOST_LOCALES];

static void exchange_calls(void) {
    for (int other = 0; other < locales; other++) job->channels[here][other].sent = calls_made[other];
    for (int other = 0; other < locales; other++) {
        struct channel *channel = &job->channels[other][here];
        size_t next = channel->run, end = channel->sent;
        for (; next < end; next++) channel->calls[next % CALLS].function(channel->calls[next % CALLS].payload, 16, NULL);
        channel->run = end;
    }
}

void pgas_on_async(int locale, pgas_function *function, const void *payload, size_t bytes) {
    struct channel *channel = &job->channels[here][locale];
    size_t next = calls_made[locale];
    if (bytes != 16) abort();
    if (next % (CALLS / 4) == 0) {
        job->has_calls = 1;
        for (exchange_calls(); next - channel->run > CALLS * 3 / 4; exchange_calls()) sched_yield();
    }
    channel->calls[next % CALLS].function = function;
    memcpy(channel->calls[next % CALLS].payload, payload, 16);
    calls_made[locale]++;
}

/* A barrier spins for a few microseconds, as the real one does, so that locales leave it together. */
enum { SPINS = 200 };

void pgas_barrier(void) {
    for (int other = 0; job->has_calls && other < locales; other++)
        while (job->channels[here][other].run < calls_made[other]) exchange_calls(), sched_yield();
    unsigned round = job->round;
    if (atomic_fetch_add(&job->arrived, 1) + 1 == (unsigned)locales) {
        job->arrived = 0;
        job->round = round + 1;
    }
    for (int turns = 0; job->round == round; turns++) {
        if (job->has_calls) exchange_calls();
        if (turns < SPINS) __builtin_ia32_pause();
        else sched_yield();
    }
}

void pgas_broadcast(void *data, size_t bytes, int root) {
    size_t done = 0;
    do {
        size_t piece = bytes - done < sizeof job->mailbox ? bytes - done : sizeof job->mailbox;
        if (here == root) memcpy(job->mailbox, (char *)data + done, piece);
        pgas_barrier();
        if (here != root) memcpy((char *)data + done, job->mailbox, piece);
        pgas_barrier();
        done += piece;
    } while (done < bytes);
}

static void *out_of_memory(void) {
    errno = ENOMEM;
    return NULL;
}

/* A locale's bytes that hold an offset, or else its next ones. */
static pgas_range own_bytes(const struct array *array, int locale, size_t offset) {
    if (array->borders) return (pgas_range){array->borders[locale], array->borders[locale + 1]};
    size_t each = array->block_bytes ? array->block_bytes : 1, block = offset / each;
    size_t begin = (block + (locale + locales - block % locales) % locales) * each, end = begin + each;
    return (pgas_range){begin < array->bytes ? begin : array->bytes, end < array->bytes ? end : array->bytes};
}

static void *make_array(size_t count, size_t size, size_t block, size_t *borders) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes >= ARRAY_SPACE - array_space_used ||
        array_count == MOST_ARRAYS)
        return out_of_memory();
    for (int locale = 0; borders && locale <= locales; locale++) borders[locale] *= size;
    char *memory = array_space + array_space_used;
    struct array *array = &arrays[array_count++];
    *array = (struct array){array_space_used, bytes, block * size, borders};
    array_space_used += (bytes / PAGE + 1) * PAGE;
    /* The owner touches its pages now, so that no timed loop pays for them. */
    pgas_range mine;
    for (size_t done = 0; (mine = own_bytes(array, here, done)).end > done; done = mine.end)
        memset(memory + mine.begin, 0, mine.end - mine.begin);
    pgas_barrier();
    return memory;
}

void *pgas_all_alloc(size_t count, size_t size) { return make_array(count, size, pgas_block(count, 0).end, NULL); }
void *pgas_all_alloc_cyclic(size_t count, size_t size, size_t block) { return make_array(count, size, block, NULL); }

void *pgas_all_alloc_blocks(size_t my_count, size_t size) {
    size_t *borders = calloc(locales + 1, sizeof *borders);
    pgas_all_gather(&my_count, sizeof my_count, borders + 1);
    for (int locale = 0; locale < locales; locale++) borders[locale + 1] += borders[locale];
    return make_array(borders[locales], size, 0, borders);
}

static const struct array *array_at(size_t offset) {
    const struct array *array = &arrays[array_count - 1];
    while (array->start > offset) array--;
    return array;
}

void pgas_all_free(void *array) {
    pgas_barrier();
    if (array && here == 0) madvise(array, array_at((char *)array - array_space)->bytes, MADV_REMOVE);
}

void *pgas_alloc(size_t bytes) {
    if (bytes > HEAP_SPACE) return out_of_memory();
    size_t alignment = 16;
    while (alignment < bytes && alignment < 64) alignment *= 2;
    size_t used = heap_used, begin;
    do {
        begin = (used + alignment - 1) / alignment * alignment;
        if (begin + bytes >= HEAP_SPACE) return out_of_memory();
    } while (!atomic_compare_exchange_weak(&heap_used, &used, begin + bytes + (bytes == 0)));
    return heaps + here * HEAP_SPACE + begin;
}

void pgas_free(void *object) { (void)object; }

int pgas_locale_of(const volatile void *pointer) {
    size_t in_heaps = (uintptr_t)pointer - (uintptr_t)heaps, in_arrays = (uintptr_t)pointer - (uintptr_t)array_space;
    if (in_heaps < locales * HEAP_SPACE) return in_heaps / HEAP_SPACE;
    if (in_arrays >= array_space_used) return here;
    const struct array *array = array_at(in_arrays);
    size_t offset = in_arrays - array->start - (in_arrays == array->start + array->bytes);
    int owner = 0;
    while (array->borders && array->bytes && array->borders[owner + 1] <= offset) owner++;
    return array->borders || !array->bytes ? owner : (int)(offset / array->block_bytes % locales);
}

pgas_range pgas_range_of_(const void *array, size_t unit, int locale) {
    pgas_range bytes = own_bytes(array_at((char *)array - array_space), locale, 0);
    return (pgas_range){bytes.begin / unit, bytes.end / unit};
}

void *pgas_all_alloc_like_(const void *model, size_t unit, size_t size) {
    const struct array *array = array_at((char *)model - array_space);
    pgas_range mine = pgas_range_of_(model, unit, here);
    if (array->borders) return pgas_all_alloc_blocks(mine.end - mine.begin, size);
    return make_array(array->bytes / unit, size, array->block_bytes / unit, NULL);
}

pgas_range pgas_run_(const void *first, size_t unit, size_t from, size_t end) {
    pgas_range bytes = own_bytes(array_at((char *)first - array_space), here, from * unit);
    pgas_range run = {bytes.begin / unit > from ? bytes.begin / unit : from, bytes.end / unit < end ? bytes.end / unit : end};
    return run.begin < run.end ? run : (pgas_range){end, end};
}

void pgas_all_gather(const void *mine, size_t bytes, void *all) {
    memmove((char *)all + here * bytes, mine, bytes);
    for (int locale = 0; locale < locales; locale++) pgas_broadcast((char *)all + locale * bytes, bytes, locale);
}

void pgas_all_sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    pgas_barrier();
    if (here == 0) qsort(array, count, size, compare);
    pgas_barrier();
}

int pgas_all_read(const char *path, size_t offset, void *array, size_t bytes) {
    int error = 0;
    pgas_barrier();
    if (here == 0) {
        FILE *file = fopen(path, "rb");
        error = !file ? errno : fseek(file, offset, SEEK_SET) || fread(array, 1, bytes, file) < bytes ? ENODATA : 0;
        if (file) fclose(file);
    }
    pgas_broadcast(&error, sizeof error, 0);
    return error ? (errno = error, -1) : 0;
}
