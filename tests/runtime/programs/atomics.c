/* Every locale updates words of locale 0, while locale 0 does the same through plain pointers and never waits. */
#include <errno.h>
#include <stdatomic.h>
#include "check.h"

enum { TIMES = 100 };

typedef struct {
    atomic_long count;
    _Atomic double sum;
    atomic_uchar small, lock;
    atomic_int done;
    long guarded;
} Words;

int main(void) {
    Words pgas_global *words = pgas_all_alloc(1, sizeof *words);
    long own = 0;
    if (pgas_here() == 0) {
        for (Words *plain = (Words *)words; plain->done < last_locale(); own++) plain->count++, plain->small++;
    } else {
        errno = EDOM;
        for (int i = 0; i < TIMES; i++) {
            words->count++;
            words->small++;
            words->sum += 0.5;
            while (atomic_exchange(&words->lock, 1)) {}
            words->guarded++;
            atomic_store(&words->lock, 0);
        }
        words->done++;
        CHECK(*(volatile int *)&errno == EDOM);
    }
    long others = TIMES * last_locale(), all = pgas_sum(own) + others;
    CHECK(words->count == all && words->small == all % 256);
    CHECK(words->sum == 0.5 * others && words->guarded == others);
    puts("ok");
}
