#include "space.h"

int twice(int SPACE *number) { return 2 * *number; }
