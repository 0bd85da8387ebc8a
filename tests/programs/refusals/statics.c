// FLAGS: -O2 -g
#include <pgas.h>

int pgas_global fine;
_Thread_local int pgas_global per_thread;                  // ERROR: both thread-local and `pgas_global`
__attribute__((section("mine"))) int pgas_global placed;   // ERROR: cannot have a section
int *plain = (int *)&fine;                                 // ERROR: only locale 0 could use
_Thread_local int pgas_global *cursor = &fine;             // ERROR: cannot start as a wide address
__attribute__((weak)) int pgas_global *overridden = &fine; // ERROR: cannot start as a wide address

int main(void) {}
