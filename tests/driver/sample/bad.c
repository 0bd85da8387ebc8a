#include "space.h"

int bad(int SPACE *number) { return *number + missing; }
