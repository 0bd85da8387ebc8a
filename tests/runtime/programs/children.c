/* Forks, and runs commands: one of them is this program, which must be a job of its own. */
#include <sys/wait.h>
#include <unistd.h>
#include "check.h"

static int status_of_child(void (*work)(void)) {
    int status;
    pid_t child = fork();
    if (child == 0) work();
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

static long pgas_global *array, *object;

static void read_and_free(void) {
    long value = array[pgas_here()];
    pgas_free(object);
    exit(value);
}

static void join_a_barrier(void) {
    pgas_barrier();
    exit(0);
}

int main(int argc, char **argv) {
    if (CASE("inner")) return 40 + pgas_locales();
    array = pgas_all_alloc(pgas_locales(), sizeof *array);
    object = pgas_alloc(sizeof *object);
    array[pgas_here()] = 3;
    CHECK(status_of_child(read_and_free) == 3);
    CHECK(status_of_child(join_a_barrier) == (pgas_locales() > 1));
    CHECK(wait(NULL) == -1);
    pgas_free(object);

    setenv("SELF", argv[0], 1);
    CHECK(WEXITSTATUS(system("unset PGAS_LOCALES; \"$SELF\" inner")) == 41);
    pgas_barrier();
    CHECK(array[next_locale()] == 3);
    puts("ok");
}
