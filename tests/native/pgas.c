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

static struct {
    atomic_uint arrived, round;
    atomic_bool ended;
    char mailbox[1 << 16];
} *job;

/* Every locale makes the same collective calls, so each keeps its own copy of this list. */
static struct array { size_t start, bytes, block_bytes; } arrays[MOST_ARRAYS];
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
            return;
        }
    }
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

void pgas_barrier(void) {
    unsigned round = job->round;
    if (atomic_fetch_add(&job->arrived, 1) + 1 == (unsigned)locales) {
        job->arrived = 0;
        job->round = round + 1;
    }
    while (job->round == round) sched_yield();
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

void *pgas_all_alloc(size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes >= ARRAY_SPACE - array_space_used ||
        array_count == MOST_ARRAYS)
        return out_of_memory();
    char *array = array_space + array_space_used;
    arrays[array_count++] = (struct array){array_space_used, bytes, pgas_block(count, 0).end * size};
    array_space_used += (bytes / PAGE + 1) * PAGE;
    /* The owner touches its pages now, so that no timed loop pays for them. */
    pgas_range mine = pgas_block(count, here);
    memset(array + mine.begin * size, 0, (mine.end - mine.begin) * size);
    pgas_barrier();
    return array;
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
    return array->bytes ? (in_arrays - array->start) / array->block_bytes : 0;
}
