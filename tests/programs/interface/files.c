// OUTPUT: ok
#include <sys/stat.h>
#include <unistd.h>
#include "inputs/test.h"

int main(void) {
    const char *path = "a file \xff.bin";
    for (int layout = 0; layout < LAYOUTS; layout++) {
        /* With blocks of 7, enough for more than one turn. */
        size_t n = layout == 3 ? 2400011 : 30011, bytes = n * sizeof(long);
        long pgas_global *a = laid_out(layout, n, sizeof *a);
        long pgas_global *b = laid_out(layout == 3 ? 3 : (layout + 1) % LAYOUTS, n, sizeof *b);
        pgas_forall(i, 0, n, &a[i]) a[i] = mix(i + layout);
        if (HERE == 0) unlink(path);
        assert(pgas_all_write(path, 5, a, bytes) == 0 && pgas_all_write(path, 0, a, 3) == 0);

        FILE *file = fopen(path, "rb");
        long last;
        assert(fseek(file, 5 + bytes - 8, SEEK_SET) == 0 && fread(&last, 8, 1, file) == 1 && getc(file) == EOF);
        assert(last == (long)mix(n - 1 + layout) && fclose(file) == 0);

        assert(pgas_all_read(path, 6, b, bytes) == -1 && errno == ENODATA);
        pgas_forall(i, 0, n, &b[i]) assert(b[i] == 0);
        assert(pgas_all_read(path, 5 + 8 * 10, b + 10, bytes - 8 * 13) == 0);
        pgas_forall(i, 0, n, &b[i]) assert(b[i] == (i < 10 || i >= n - 3 ? 0 : (long)mix(i + layout)));
        pgas_all_free(a);
        pgas_all_free(b);
    }

    long pgas_global *object = pgas_alloc(8);
    pgas_broadcast(&object, sizeof object, LOCALES - 1);
    assert(pgas_all_read(path, 5, object, 8) == 0 && *object == (long)mix(LAYOUTS - 1));
    assert(pgas_all_read(path, 0, NULL, 0) == 0);
    assert(pgas_all_read(HERE == LOCALES - 1 ? "missing" : path, 0, object, 8) == -1 && errno == ENOENT);
    assert(pgas_all_read(".", 0, object, 8) == -1 && errno == EISDIR);
    assert(pgas_all_write("missing/file", 0, object, 8) == -1 && errno == ENOENT);
    assert(pgas_all_write("/dev/full", 0, object, 8) == -1 && errno == ENOSPC);
    assert(pgas_all_write(path, SIZE_MAX - 3, object, 8) == -1 && errno == EINVAL);
    if (HERE == 0) mkfifo("pipe", 0600);
    assert(pgas_all_read("pipe", 0, object, 8) == -1 && errno == ESPIPE);
    return ok();
}
