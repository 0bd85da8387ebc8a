// The checked forms still stop an overflow of a plain buffer.
// FLAGS: -O2
// SHAPES: 2x1
// OUTPUT: seven.. seve
// FAILS(string): buffer overflow detected
// FAILS(two words): buffer overflow detected
#include "../inputs/far.h"

int main(int argc, char **argv) {
    char pgas_global *text = far_alloc(64);
    if (pgas_here() == 0) {
        char string[8], bytes[8] = "";
        __builtin___strcpy_chk(text, argc == 2 ? "eight..." : "seven..", -1);
        __builtin___strcpy_chk(string, text, sizeof string);
        __builtin___memcpy_chk(bytes, text, 4 * argc, sizeof bytes);
        __builtin___memmove_chk(text + 1, text, argc, 63);
        __builtin___memset_chk(text, '!', argc, 64);
        assert(!strcmp(text, "!sven.."));
        printf("%s %s\n", string, bytes);
    }
    pgas_barrier();
}
