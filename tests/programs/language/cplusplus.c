// References, templates, inline variables and exceptions.
// FLAGS: -O2 -lstdc++
// FLAGS: -O0 -lstdc++
// SOURCES: inputs/classes.cpp
// SHAPES: 2x1
// OUTPUT: 20 15 1 42
#include "../inputs/far.h"

void classes(int pgas_global *numbers);

int main(void) {
    void pgas_global *numbers = far_alloc(64);
    if (pgas_here() == 0) classes(numbers);
    pgas_barrier();
}
