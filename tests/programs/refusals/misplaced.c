#include <pgas.h>

struct { int a; } pgas_global dropped;                          // ERROR: clang ignores `pgas_global`
typedef union Name {
    struct { char brace; } inner;
} __attribute__((aligned(8))) pgas_global Dropped;              // ERROR: clang ignores `pgas_global`
struct pgas_global Point { int x; } *pointer;                   // ERROR: clang ignores `pgas_global`
enum Colour : char { RED = '}' } pgas_global colour;            // ERROR: clang ignores `pgas_global`

pgas_global struct { int a; } first;
struct { int a; } const pgas_global after_a_qualifier;
struct Point pgas_global named;
struct Point origin(void) { return (struct Point){"struct {"[0] - '\''}; }
pgas_global int after_a_function;

int main(void) {}
