/* Stand-ins for libc's file calls and for dlclose. The kernel's accounts cannot tell how long a write to the
 * page cache takes, or to which file, so we time the calls. Outside an MPI rank each stand-in is a test and a
 * jump. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>

#include "shim/backend.h"
#include "shim/libc_hooks.h"

__attribute__((visibility("default"))) const struct taushim_libc_hooks* taushim_hooks;

/* Null during our own work too. */
static inline const struct taushim_libc_hooks* hooks_now(void) {
  const struct taushim_libc_hooks* hooks = __atomic_load_n(&taushim_hooks, __ATOMIC_ACQUIRE);
  return hooks != NULL && taushim_thread.slow_paths == 0 ? hooks : NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */

/* Defines `real_<name>()`. It is looked up at the start, since a signal handler may make the first call; but
 * another library's constructor may call before ours has run. */
#define REAL(type, name, parameters)                                            \
  static void* next_##name;                                                     \
  __attribute__((constructor, noinline)) static void find_##name(void) {        \
    __atomic_store_n(&next_##name, dlsym(RTLD_NEXT, #name), __ATOMIC_RELAXED);  \
  }                                                                             \
  static inline type(*real_##name(void)) parameters {                           \
    if (__atomic_load_n(&next_##name, __ATOMIC_RELAXED) == NULL) find_##name(); \
    return (type(*) parameters)__atomic_load_n(&next_##name, __ATOMIC_RELAXED); \
  }

/* Under another C name, since libc's headers declare these in ways that depend on the compiler's flags. */
#define EXPORTED(type, name, parameters)                                                 \
  __attribute__((visibility("default"))) type stand_in_##name parameters __asm__(#name); \
  type stand_in_##name parameters

#define STAND_IN(type, name, parameters) \
  REAL(type, name, parameters)           \
  EXPORTED(type, name, parameters)

#define FILE_CALL(operation, descriptor, path) \
  { operation, descriptor, path, __builtin_return_address(0), 0, 0 }

/* `bytes` and `opened` may use `result`. */
#define TIMED(type, real_call, operation, descriptor_before, path, bytes, opened) \
  const struct taushim_libc_hooks* hooks = hooks_now();                           \
  if (hooks == NULL) return real_call;                                            \
  struct taushim_file_call call = FILE_CALL(operation, descriptor_before, path);  \
  if (!hooks->begin_file_call(&call)) return real_call;                           \
  type result = real_call;                                                        \
  const uint64_t moved = at_least_zero(bytes);                                    \
  call.descriptor = opened;                                                       \
  hooks->end_file_call(&call, operation == taushim_reading ? moved : 0,           \
                       operation == taushim_writing ? moved : 0);                 \
  return result;

static inline uint64_t at_least_zero(int64_t bytes) { return bytes > 0 ? (uint64_t)bytes : 0; }

#define ON_DESCRIPTOR(type, name, parameters, arguments, operation) \
  STAND_IN(type, name, parameters) { TIMED(type, real_##name() arguments, operation, fd, NULL, result, fd) }

#define TRANSFERS(read_name, write_name, parameters, arguments)             \
  ON_DESCRIPTOR(ssize_t, read_name, parameters, arguments, taushim_reading) \
  ON_DESCRIPTOR(ssize_t, write_name, parameters, arguments, taushim_writing)

/* clang-format off */
TRANSFERS(read, write, (int fd, void* data, size_t size), (fd, data, size))
TRANSFERS(pread, pwrite, (int fd, void* data, size_t size, off_t at), (fd, data, size, at))
TRANSFERS(pread64, pwrite64, (int fd, void* data, size_t size, off_t at), (fd, data, size, at))
TRANSFERS(readv, writev, (int fd, void* parts, int count), (fd, parts, count))
TRANSFERS(preadv, pwritev, (int fd, void* parts, int count, off_t at), (fd, parts, count, at))
TRANSFERS(preadv64, pwritev64, (int fd, void* parts, int count, off_t at), (fd, parts, count, at))
ON_DESCRIPTOR(ssize_t, __read_chk, (int fd, void* data, size_t size, size_t room), (fd, data, size, room), taushim_reading)
ON_DESCRIPTOR(int, fsync, (int fd), (fd), taushim_syncing)
ON_DESCRIPTOR(int, fdatasync, (int fd), (fd), taushim_syncing)
ON_DESCRIPTOR(int, close, (int fd), (fd), taushim_closing)
ON_DESCRIPTOR(int, dup2, (int from, int fd), (from, fd), taushim_closing)
/* clang-format on */

#define OPENS(name, parameters, arguments)                                            \
  STAND_IN(int, name, parameters) {                                                   \
    va_list rest;                                                                     \
    va_start(rest, flags);                                                            \
    const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; \
    const mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;                          \
    va_end(rest);                                                                     \
    TIMED(int, real_##name() arguments, taushim_opening, -1, path, 0, result)         \
  }

OPENS(open, (const char* path, int flags, ...), (path, flags, mode))
OPENS(open64, (const char* path, int flags, ...), (path, flags, mode))
OPENS(openat, (int folder, const char* path, int flags, ...), (folder, path, flags, mode))
OPENS(openat64, (int folder, const char* path, int flags, ...), (folder, path, flags, mode))

/* Streams make their system calls inside libc, where we cannot see them. So we time the calls that may make
 * one, and work out the bytes from the stream's buffer, whose pointers are part of glibc's interface. */

static int descriptor_of(FILE* stream) {
  const int saved_errno = errno;
  const int descriptor = stream == NULL ? -1 : fileno_unlocked(stream);
  errno = saved_errno;
  return descriptor;
}

static inline int64_t unwritten(const FILE* stream) { return stream->_IO_write_ptr - stream->_IO_write_base; }
static inline int64_t unread(const FILE* stream) { return stream->_IO_read_end - stream->_IO_read_ptr; }
static inline int64_t room_in(const FILE* stream) { return stream->_IO_write_end - stream->_IO_write_ptr; }

/* `is_buffered` says that the call needs no system call, and `given` how many bytes it has handed over. */
#define STREAM_OUTPUT(type, real_call, operation, is_buffered, given)           \
  if (hooks_now() == NULL || stream == NULL || (is_buffered)) return real_call; \
  const int64_t before = unwritten(stream);                                     \
  TIMED(type, real_call, operation, descriptor_of(stream), NULL,                \
        (int64_t)(given) + before - unwritten(stream), call.descriptor)

#define STREAM_INPUT(type, real_call, is_buffered, taken)                       \
  if (hooks_now() == NULL || stream == NULL || (is_buffered)) return real_call; \
  const int64_t before = unread(stream);                                        \
  TIMED(type, real_call, taushim_reading, descriptor_of(stream), NULL,          \
        (int64_t)(taken) + unread(stream) - before, call.descriptor)

#define OPENS_STREAM(name)                                                                       \
  STAND_IN(FILE*, name, (const char* path, const char* mode)) {                                  \
    TIMED(FILE*, real_##name()(path, mode), taushim_opening, -1, path, 0, descriptor_of(result)) \
  }

OPENS_STREAM(fopen)
OPENS_STREAM(fopen64)

STAND_IN(int, fclose, (FILE * stream)) {
  const struct taushim_libc_hooks* hooks = hooks_now();
  if (hooks == NULL || stream == NULL) return real_fclose()(stream);
  const uint64_t last_bytes = at_least_zero(unwritten(stream));
  struct taushim_file_call call = FILE_CALL(taushim_closing, descriptor_of(stream), NULL);
  if (!hooks->begin_file_call(&call)) return real_fclose()(stream);
  const int result = real_fclose()(stream);
  hooks->end_file_call(&call, 0, result == 0 ? last_bytes : 0);
  return result;
}

/* clang-format off */
STAND_IN(int, fflush, (FILE* stream)) { STREAM_OUTPUT(int, real_fflush()(stream), taushim_writing, unwritten(stream) == 0, 0) }

#define SEEKS(name)                                                                                   \
  STAND_IN(int, name, (FILE* stream, long to, int from)) {                                            \
    STREAM_OUTPUT(int, real_##name()(stream, to, from), taushim_writing, unwritten(stream) == 0, 0)   \
  }
SEEKS(fseek)
SEEKS(fseeko)

#define BLOCKS(read_name, write_name)                                                                                    \
  STAND_IN(size_t, write_name, (const void* data, size_t size, size_t count, FILE* stream)) {                            \
    STREAM_OUTPUT(size_t, real_##write_name()(data, size, count, stream), taushim_writing,                               \
                  size * count == 0 || (int64_t)(size * count) <= room_in(stream), result * size)                        \
  }                                                                                                                      \
  STAND_IN(size_t, read_name, (void* data, size_t size, size_t count, FILE* stream)) {                                   \
    STREAM_INPUT(size_t, real_##read_name()(data, size, count, stream),                                                  \
                 size * count == 0 || (int64_t)(size * count) <= unread(stream), result * size)                          \
  }
BLOCKS(fread, fwrite)
BLOCKS(fread_unlocked, fwrite_unlocked)

STAND_IN(size_t, __fread_chk, (void* data, size_t room, size_t size, size_t count, FILE* stream)) {
  STREAM_INPUT(size_t, real___fread_chk()(data, room, size, count, stream),
               size * count == 0 || (int64_t)(size * count) <= unread(stream), result * size)
}

STAND_IN(int, fputs, (const char* text, FILE* stream)) {
  STREAM_OUTPUT(int, real_fputs()(text, stream), taushim_writing, (int64_t)strlen(text) <= room_in(stream), result < 0 ? 0 : strlen(text))
}

STAND_IN(int, fputc, (int letter, FILE* stream)) {
  STREAM_OUTPUT(int, real_fputc()(letter, stream), taushim_writing, room_in(stream) > 0, result != EOF)
}

STAND_IN(char*, fgets, (char* line, int size, FILE* stream)) {
  STREAM_INPUT(char*, real_fgets()(line, size, stream), size <= unread(stream), result == NULL ? 0 : strlen(line))
}

/* What these will write or read is not known beforehand, so their formatting is timed with it. */

#define PRINTS(name, with_list, parameters, list_parameters, arguments)                 \
  STAND_IN(int, with_list, list_parameters) {                                           \
    STREAM_OUTPUT(int, real_##with_list() arguments, taushim_writing, false, result)    \
  }                                                                                     \
  EXPORTED(int, name, parameters) {                                                     \
    va_list values __attribute__((cleanup(end_list)));                                  \
    va_start(values, format);                                                           \
    STREAM_OUTPUT(int, real_##with_list() arguments, taushim_writing, false, result)    \
  }

static inline void end_list(va_list* values) { va_end(*values); }

PRINTS(fprintf, vfprintf, (FILE* stream, const char* format, ...), (FILE* stream, const char* format, va_list values),
       (stream, format, values))
PRINTS(__fprintf_chk, __vfprintf_chk, (FILE* stream, int flag, const char* format, ...),
       (FILE* stream, int flag, const char* format, va_list values), (stream, flag, format, values))

REAL(int, __isoc99_vfscanf, (FILE* stream, const char* format, va_list places))
EXPORTED(int, __isoc99_fscanf, (FILE* stream, const char* format, ...)) {
  va_list places __attribute__((cleanup(end_list)));
  va_start(places, format);
  /* More is unread afterwards only if the buffer was filled again. */
  STREAM_INPUT(int, real___isoc99_vfscanf()(stream, format, places), false,
               before - unread(stream) + (unread(stream) > before ? stream->_IO_read_end - stream->_IO_read_base : 0))
}
/* clang-format on */

STAND_IN(int, dlclose, (void* library)) {
  const struct taushim_libc_hooks* hooks = hooks_now();
  if (hooks == NULL) return real_dlclose()(library);
  hooks->before_unload();
  const int result = real_dlclose()(library);
  hooks->after_unload();
  return result;
}

/* NOLINTEND(bugprone-macro-parentheses) */
