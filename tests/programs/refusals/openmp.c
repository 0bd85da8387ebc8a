// FLAGS: -O2 -fopenmp
#include <pgas.h>

long pgas_global total;

int main(void) {
#pragma omp parallel for reduction(+ : total) // ERROR: cannot name a `pgas_global` variable
    for (int i = 0; i < 10; i++) total += i;
}
