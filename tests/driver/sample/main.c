#include "space.h"

int printf(const char *, ...);
int twice(int SPACE *number);

int main(void) {
    int number = 21;
    printf("%d\n", twice((int SPACE *)&number));
    return 0;
}
