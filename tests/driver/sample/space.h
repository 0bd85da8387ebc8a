/* clang compiles this too, as ordinary memory, so both compilers can be given the same files. */
#ifdef WIDE
#define SPACE __attribute__((address_space(100)))
#else
#define SPACE
#endif
