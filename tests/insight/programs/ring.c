// Each locale reads 10 words of the next. Locale 0 then keeps the others waiting in a barrier.
#include <pgas.h>
#include <unistd.h>

int main(void) {
    volatile long pgas_global *words = pgas_all_alloc(pgas_locales(), sizeof *words);
    int next = (pgas_here() + 1) % pgas_locales();
    for (int i = 0; i < 10; i++) (void)words[next]; // </script><script>document.title = "run"</script> &amp; <!--
    if (pgas_here() == 0) usleep(200000);
    pgas_barrier();
}
