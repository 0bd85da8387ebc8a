/* One bad access to this locale's own memory, which only -fpgas-check sees. */
#include "check.h"

int main(int argc, char **argv) {
    int pgas_global *object = pgas_alloc(10 * sizeof *object);
    int pgas_global *array = pgas_all_alloc(10, sizeof *array);
    int end = 10 + CASE("object"), sum = 0;
    if (CASE("freed")) pgas_free(object);
    for (int i = 0; i < end; i++) sum += object[i];
    for (int i = 0; i < 10 + CASE("array"); i++) sum += array[i];
    CHECK(sum == 0);
    puts("ok");
}
