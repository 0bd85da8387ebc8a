/* A text file in a distributed array, and errors that name its lines. */
#ifndef TEXT_H
#define TEXT_H

#include <errno.h>
#include <pgas.h>
#include <stdarg.h>
#include <stdbool.h>
#include <sys/stat.h>
#include "workload.h"

typedef struct {
    const char *path;
    char pgas_global *bytes;
    size_t length;
    /* The first fault that this locale has found, unless its line is 0. */
    size_t bad_line;
    char fault[160];
} Text;

/* Collective. */
__attribute__((noreturn)) static inline void give_up(const char *subject, const char *cause) {
    if (pgas_here() == 0) fprintf(stderr, "%s: %s\n", subject, cause);
    pgas_barrier();
    exit(1);
}

/* The suite gives each program a size. An application takes that for an input to make up. */
static inline bool is_size(const char *argument) { return *argument && !argument[strspn(argument, "0123456789")]; }

static inline Text text_new(const char *path, size_t length) {
    Text text = {.path = path, .bytes = pgas_all_alloc(length, 1), .length = length};
    if (!text.bytes) give_up(path, strerror(errno));
    return text;
}

/* Collective. Leaves out a byte-order mark. */
static inline Text text_read(const char *path) {
    struct { size_t skipped, length; int error; } found = {0};
    if (pgas_here() == 0) {
        struct stat status;
        char start[3];
        FILE *file = NULL;
        if (stat(path, &status) != 0) found.error = errno;
        else if (!S_ISREG(status.st_mode)) found.error = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
        else if (!(file = fopen(path, "rb"))) found.error = errno;
        if (file) {
            found.skipped = fread(start, 3, 1, file) && !memcmp(start, "\xef\xbb\xbf", 3) ? 3 : 0;
            found.length = status.st_size - found.skipped;
            fclose(file);
        }
    }
    pgas_broadcast(&found, sizeof found, 0);
    if (found.error) give_up(path, strerror(found.error));
    Text text = text_new(path, found.length);
    if (pgas_all_read(path, found.skipped, text.bytes, text.length) != 0) give_up(path, strerror(errno));
    return text;
}

static inline size_t count_lines(const char *bytes, size_t length) {
    size_t lines = 0;
    for (size_t i = 0; i < length; i++) lines += bytes[i] == '\n';
    return lines;
}

/* Collective. The line, from 1, in which this locale's block starts. */
static inline size_t text_first_line(const Text *text) {
    pgas_range mine = pgas_range_of(text->bytes, pgas_here());
    return 1 + pgas_prefix_sum(count_lines(pgas_own_block(text->bytes), mine.end - mine.begin));
}

__attribute__((format(printf, 3, 4))) static inline void text_fault(Text *text, size_t line, const char *format, ...) {
    if (text->bad_line) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text->fault, sizeof text->fault, format, arguments);
    va_end(arguments);
    text->bad_line = line;
}

/* Collective. Ends the job with the file's first fault, if it has one. */
static inline void text_check(Text *text) {
    size_t line = pgas_min(text->bad_line ? text->bad_line : SIZE_MAX);
    if (line == SIZE_MAX) return;
    if (pgas_here() == pgas_min(text->bad_line == line ? pgas_here() : pgas_locales()))
        fprintf(stderr, "%s:%zu: %s\n", text->path, line, text->fault);
    pgas_barrier();
    exit(1);
}

#endif
