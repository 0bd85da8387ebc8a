/* All but locale 0 finish at once. Locale 0 then uses their memory, and is the only one to get input. */
#include <unistd.h>
#include "check.h"

static long pgas_global *array;

__attribute__((destructor)) static void last_words(void) { CHECK(array[next_locale()] == next_locale() + 1); }

int main(int argc, char **argv) {
    array = pgas_all_alloc(pgas_locales(), sizeof *array);
    array[pgas_here()] = pgas_here() + 1;
    if (pgas_here() > 0) CHECK(getchar() == EOF);
    pgas_barrier();
    if (pgas_here() == 0) {
        char line[16];
        CHECK(fgets(line, sizeof line, stdin) && strcmp(line, "input\n") == 0);
        usleep(100000);
        for (int locale = 0; locale < pgas_locales(); locale++) CHECK(array[locale] == locale + 1);
    }
    puts("ok");
    if (CASE("_exit") && pgas_here() == 1) _exit(0);
}
