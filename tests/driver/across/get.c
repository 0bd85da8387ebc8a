#include "point.h"

long get_x(const struct point pgas_global *point) { return point->x; }
long get_y(const struct point pgas_global *point) { return point->y; }
