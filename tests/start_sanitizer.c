/* Runs before every other constructor. A preloaded AddressSanitizer starts at the first malloc, and if that
 * is inside newlocale, as in LAMMPS's libraries, it breaks libc's locale lock and the program may hang. */
#include <stdlib.h>

__attribute__((constructor)) static void start_sanitizer(void) {
  void* volatile block = malloc(1);
  free(block);
}
