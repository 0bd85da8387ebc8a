#include "space.h"

int warns(int SPACE *number) {
    int unused;
    return *number;
}
