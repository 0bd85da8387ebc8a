#include <dlfcn.h>
#include <pgas.h>
#include <stdio.h>

int pgas_global in_host = 10, in_both = 30;
extern int pgas_global in_library, *to_own;
void bump_linked(void);

int main(void) {
    int (*bump_loaded)(int) = (int (*)(int))dlsym(dlopen("libloaded.so", RTLD_NOW), "bump_loaded");
    pgas_barrier();
    if (pgas_here() == 1) bump_linked(), bump_loaded(1);
    pgas_barrier();
    if (pgas_here() == 0) printf("%d %d %d %d %d\n", in_host, in_library, in_both, *to_own, bump_loaded(0) - 1);
    pgas_barrier();
}
