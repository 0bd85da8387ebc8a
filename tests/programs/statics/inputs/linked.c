#include <pgas.h>

extern int pgas_global in_host;
int pgas_global in_library = 20, in_both = -1;
static int pgas_global own = 40;
int pgas_global *to_own = &own;

void bump_linked(void) { in_host++, in_library++, in_both++, own++; }
