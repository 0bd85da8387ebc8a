/* Has no runtime of its own, and opens a library that has. With an argument, locale 1 fails. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

int main(int argc, __attribute__((unused)) char **argv) {
#ifdef WITH_MPI
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
#endif
    void *library = dlopen("./libplugin.so", RTLD_NOW);
    int here = ((int (*)(void))dlsym(library, "work"))();
    dlclose(library);
    if (argc > 1) return here == 1 ? 3 : pause();
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    puts("ok");
}
