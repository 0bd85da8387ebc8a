// FLAGS: -O0 -Wno-format
// FLAGS: -O2 -D_FORTIFY_SOURCE=2 -Wno-format
#include <err.h>
#include <math.h>
#include <pgas.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <wchar.h>

typedef struct {
    long parts[3];
} Large;

static void say(const char *format, ...) {
    va_list list;
    va_start(list, format);
    vfprintf(stderr, format, list);
    va_end(list);
}
void own_variadic(const char *, ...);
void own_function(char pgas_global *);

void library(char pgas_global *s, int pgas_global *n, const char *format, char *plain) {
    free(s);                         // ERROR: use `pgas_free`
    plain = realloc(s, 8);           // ERROR: `realloc` cannot take a wide pointer
    *n = strtod(s, 0);               // ERROR: `strtod` cannot take a wide pointer
    strcat(plain, s);                // ERROR: `strcat` cannot take a wide pointer
    frexpf(1, n);                    // ERROR: `frexpf` cannot take a wide pointer
    printf("%d %s", 1, s);           // ERROR: `%s` in `printf`
    printf("%2$p %1$.*3$s", s, s, 1); // ERROR: `%s` in `printf`
    snprintf(plain, 9, "%n", n);     // ERROR: `%n` in `snprintf`
    wprintf(L"%s", s);               // ERROR: `%s` in `wprintf`
    warnx("%s", s);                  // ERROR: `%s` in `warnx`
    say("%s", s);                    // ERROR: `%s` in `say`
    printf(format, s);               // ERROR: must be a string literal
    scanf("%d", n);                  // ERROR: `scanf` cannot take a wide pointer
    ioctl(0, FIONREAD, n);           // ERROR: `ioctl` cannot take a wide pointer
    plain = memchr(s, 0, 8);         // ERROR: cast it at once
    plain = memset(s, 0, 8);         // ERROR: cast it at once

    printf("%p %s %*p", s, plain, 3, n);
    say("%p", s);
    own_variadic("%s", s);
    own_function(s);
    free((char *)s);
    s = (char pgas_global *)memmove(s, s + 1, 8);
    plain = (char *)(unsigned long)s;
}

void assembly(int pgas_global *n) {
    __asm__("incl %0" : "+m"(*n));               // ERROR: cannot be in wide memory
    __asm__ volatile("incl (%0)" : : "r"(n));    // ERROR: cannot dereference a wide pointer
    __asm__("incl %0" : "+r"(*n));
    __asm__ volatile("" : : "r"(n));
}

Large large_atomic(_Atomic Large pgas_global *p) {
    return *p; // ERROR: 1, 2, 4 or 8 bytes
}

int main(void) {}
