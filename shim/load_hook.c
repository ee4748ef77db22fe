/* How the shim learns that files were loaded. It cannot wrap dlopen, whose search depends on its caller.
 *
 * The start-up code that glibc links into every program and library calls __gmon_start__ if anyone defines
 * it. By then the loader has bound all the files of that start or dlopen, and it holds its lock. The file's
 * own constructors, and those of the files that need it, have yet to run. */
#include "shim/load_hook.h"

#include <errno.h>
#include <stddef.h>
#include <unistd.h>

#include "shim/modules.h"
#include "shim/redirect.h"

static const char hook_name[] = "__gmon_start__";
static void (*other_hook)(void);
static void (*_Atomic load_listener)(void);

void set_load_listener(void (*listener)(void)) { load_listener = listener; }

static void notice_loads(void);

/* A program built for gprof defines the hook itself, which hides ours from the files that it loads. */
static void find_other_hook(void) {
  const struct link_map* own = this_module();
  for (const struct link_map* map = first_module(); map != NULL && other_hook == NULL; map = map->l_next) {
    const struct module module = module_of(map);
    ElfW(Sym)* symbol =
        map == own ? NULL : next_definition(&module, hook_name, hash_of_name(hook_name), NULL);
    other_hook = (void (*)(void))address_of(&module, symbol);
    if (symbol == NULL || map != first_module() || !unprotect_page(&symbol->st_value)) continue;
    symbol->st_value = (uintptr_t)notice_loads - map->l_addr;
    protect_pages();
  }
}

__attribute__((constructor)) static void look_at_modules(void) {
  static bool has_begun;
  /* A library that does not depend on libc may run this before libc is initialized. */
  if (!has_begun && environ == NULL) return;
  const int saved_errno = errno;
  if (!has_begun) find_other_hook();
  has_begun = true;
  redirect_new_modules();
  if (load_listener != NULL) load_listener();
  errno = saved_errno;
}

static void notice_loads(void) {
  look_at_modules();
  if (other_hook != NULL) other_hook();
}

__attribute__((visibility("default"), alias("notice_loads"))) void __gmon_start__(void);
