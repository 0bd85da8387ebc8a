#include <pgas.h>

struct point { long x, y, z; };

long get_x(const struct point pgas_global *point);
long get_y(const struct point pgas_global *point);
long scale(long value);
