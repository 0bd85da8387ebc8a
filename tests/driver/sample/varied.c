/* Something for each code generation flag to act on. */
_Thread_local int counter;
int zeroed[100];
static const char *const names[] = {"one", "two", "three"};
extern int outside(const char *);

__attribute__((constructor)) static void start(void) { counter = outside("start"); }

double fused(double a, double b, double c) { return a * b + c; }

float total(const float *values, int count) {
    float sum = 0;
    for (int i = 0; i < count; i++) sum += values[i];
    return sum;
}

int choose(int which) {
    char buffer[64] = "";
    switch (which) {
    case 0: return outside(names[counter++]);
    case 1: return zeroed[counter];
    case 2: return outside(buffer) + 1;
    case 3: return 17;
    case 4: return outside("four");
    }
    return -1;
}
