// String functions in a loop read through the cache, and see what the loop has written.
#include "../traffic.h"

enum { N = 20000 };

KERNEL uint64_t mark_words(char pgas_global *text, size_t length) {
    uint64_t found = 0;
    for (size_t i = 0; i + 4 < length; i++) {
        if (memcmp(text + i, "ab", 2) == 0) {
            text[i + 2] = 0; // REMARK: cached
            found = 3 * found + strlen(text + i) + (pgas_locale_of(text + i) >= 0);
        }
        if (i % 50 == 0) found += strncmp(text + i, text + i + 1, 2) < 0;
    }
    return found;
}

int main(void) {
    char pgas_global *text = pgas_all_alloc(N, 1);
    pgas_range mine = pgas_block(N, pgas_here());
    for (size_t i = mine.begin; i < mine.end; i++) text[i] = 'a' + mix(i) % 11;
    uint64_t found = 0;
    WITHIN(30, if (pgas_here() == 0) found = mark_words(text, N));
    show("found", found);
    show_all("text", text, N / 8);
}
