#include <pgas.h>

extern int pgas_global in_library;
static int pgas_global own = 50;
static int pgas_global *volatile targets[] = {&in_library, &own};

int bump_loaded(int by) { return *targets[0] += by, *targets[1] += by, ++own; }
