/* Pointers that reach across the processes of a job. Every locale (process) runs main. */
#ifndef PGAS_H
#define PGAS_H

#include <stddef.h>

/* A pointer to a type with this qualifier is a wide pointer: it can point into any locale. */
#define pgas_global __attribute__((address_space(100)))

#endif
