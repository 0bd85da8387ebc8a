// FLAGS: -O0 -mcx16
// FLAGS: -O2 -mcx16
#include <pgas.h>
#include <string.h>

void sixteen_bytes(__int128 pgas_global *p) {
    __atomic_fetch_add(p, 1, __ATOMIC_SEQ_CST); // ERROR: 1, 2, 4 or 8 bytes, not 16
}

void other_address_space(char pgas_global *p, char __seg_gs *q, size_t bytes) {
    memcpy(p, q, bytes); // ERROR: another address space
}

int main(void) {}
