/* Prints, for each locale, its host and the first locale of its node. Then the arguments and a setting. */
#include <unistd.h>
#include "check.h"

typedef struct {
    char host[64];
    int leader;
} Place;

int main(int argc, char **argv) {
    Place pgas_global *places = pgas_all_alloc(pgas_locales(), sizeof *places);
    Place mine = {0};
    gethostname(mine.host, sizeof mine.host - 1);
    while (!pgas_local(&places[mine.leader])) mine.leader++;
    places[pgas_here()] = mine;
    pgas_barrier();
    if (pgas_here() != last_locale()) return 0;
    for (int locale = 0; locale < pgas_locales(); locale++) {
        Place place = places[locale];
        printf("%s:%d ", strncmp(place.host, "node-", 5) ? "" : place.host, place.leader);
    }
    for (int i = 1; i < argc; i++) printf("[%s]", argv[i]);
    puts(getenv("PGAS_EXAMPLE") ?: "");
}
