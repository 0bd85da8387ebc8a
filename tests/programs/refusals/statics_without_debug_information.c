// The variable's own line is not known, so the error names its first use.
#include <pgas.h>

_Thread_local int pgas_global per_thread;

int main(void) {
    return per_thread; // ERROR: `per_thread` cannot be both
}
