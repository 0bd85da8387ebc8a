// Has a static variable, and one barrier.
#include <pgas.h>

volatile int pgas_global status;

int main(void) {
    pgas_barrier();
    return status;
}
