// FLAGS: -O0 -fexceptions
// FLAGS: -O2 -D_FORTIFY_SOURCE=2
// SHAPES: 3 3x1
#define _GNU_SOURCE
#include "../inputs/far.h"

typedef char pgas_global Char;
enum { BYTES = 30000 };

static int sign(int x) { return (x > 0) - (x < 0); }

// The string ends with the last byte of its allocation.
static void at_the_end(Char *memory, Char *other, size_t length) {
    static char plain[BYTES], back[BYTES];
    for (size_t i = 0; i < length; i++) plain[i] = 'a' + i % 23;
    plain[length] = 0;
    Char *s = (Char *)strcpy(memory + BYTES - 1 - length, plain);
    strcpy(other, s);
    strcpy(back, other);
    printf("%zu %zu %d %d %d", strlen(s), strlen(back), strcmp(s, other), strcmp(plain, s), memcmp(s, other, length));
    printf(" %d %d", strncmp(s, other, -1), memchr(s, '!', length) == NULL);
    printf(" %td", (Char *)memchr(s, 0, 1ul << 40) - s);
    if (length) {
        other[length - 1] = '\xf0';
        printf(" %d %d %d", sign(strcmp(s, other)), sign(memcmp(other, plain, length)), strncmp(s, other, length - 1));
        other[length / 2] = 0;
        printf(" %d %d", sign(strcmp(s, other)), !memchr(other, 0xf0 + 256, length));
    }
    printf("\n");
}

static void close_file(FILE **file) { fclose(*file); }

static void streams(Char *from, Char *to) {
    // With -fexceptions, the clean-up makes the calls invokes.
    __attribute__((cleanup(close_file))) FILE *file = tmpfile();
    for (int i = 0; i < BYTES; i += 100) memset(from + i, i / 100, 100);
    printf("%zu %zu ", fwrite(from, 7, 4000, file), fwrite(from, 0, 5, file));
    rewind(file);
    memset(to, 1, BYTES);
    printf("%zu ", fread(to, 1000, 30, file));
    printf("%d %d %d %d ", memcmp(to, from, 28000), to[28000], feof(file), ferror(file));
    printf("%zu\n", fread(to, 1, 1, file));
    fwrite(to + 100 * 'x', 1, 3, stdout);
    printf(" %td\n", (Char *)__builtin___mempcpy_chk(to, from, 5, BYTES) - to);
}

int main(void) {
    Char *places[] = {pgas_alloc(BYTES), far_alloc(BYTES), pgas_all_alloc(BYTES, 1), pgas_all_alloc(BYTES, 1)};
    if (pgas_here() == 0) {
        for (int i = 0; i < 4; i++) {
            for (size_t length = 0; length < BYTES; length = length * 28 + 1)
                at_the_end(places[i], places[(i + 1) % 4], length);
            streams(places[i], places[(i + 1) % 4]);
        }
        char wide[32], bits[32];
        snprintf(wide, sizeof wide, "%2$p %1$s", "and", places[1]);
        snprintf(bits, sizeof bits, "%#lx and", (uintptr_t)places[1]);
        assert(!strcmp(wide, bits));
    }
    pgas_barrier();
}
