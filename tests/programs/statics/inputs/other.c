#include <pgas.h>

extern int pgas_global table[];
int pgas_global tentative;
int pgas_global *into_table = &table[2];
long pgas_global defined_there = 1000;
const short pgas_global constant_there[] = {5, 6};
__attribute__((weak)) int pgas_global overridden = 1;
static int pgas_global same_name = 20;

int bump_there(void) { return tentative++, overridden + same_name++; }
