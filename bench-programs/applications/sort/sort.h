#ifndef SORT_H
#define SORT_H

#include <pgas.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint32_t Key;

void keys_generate(Key pgas_global *keys, size_t count);
/* The same for any order of the same keys. */
uint64_t keys_fingerprint(const Key pgas_global *keys, size_t count);
bool keys_ascend(const Key pgas_global *keys, size_t count);

void radix_sort(Key pgas_global *keys, Key pgas_global *scratch, size_t count);

#endif
