/* Shares an array with a library that it is linked to, and with one that it opens and closes. */
#include <dlfcn.h>
#include "check.h"

long linked(long pgas_global *array);

int main(void) {
    long pgas_global *array = pgas_all_alloc(pgas_locales(), sizeof *array);
    array[pgas_here()] = pgas_here();
    pgas_barrier();
    CHECK(linked(array) == 100 + pgas_locales());
    void *library = dlopen("./libopened.so", RTLD_NOW | RTLD_LOCAL);
    CHECK(library);
    CHECK(((long (*)(long pgas_global *))dlsym(library, "opened"))(array) == 100 + pgas_locales());
    dlclose(library);
    CHECK(pgas_sum(1) == pgas_locales());
    puts("ok");
}
