#include <stdio.h>
#include <string.h>

#include "zlib.h"

int main(void) {
    static unsigned char text[100000], packed[100000], unpacked[100000];
    uLongf packed_size = sizeof packed, unpacked_size = sizeof unpacked;
    for (size_t i = 0; i < sizeof text; i++) text[i] = (unsigned char)(i * i % 251);
    if (compress(packed, &packed_size, text, sizeof text) != Z_OK) return 1;
    if (uncompress(unpacked, &unpacked_size, packed, packed_size) != Z_OK) return 1;
    printf("%d %d %lx\n", packed_size < sizeof text / 10, memcmp(text, unpacked, sizeof text),
           crc32(0, (const Bytef *)"123456789", 9));
}
