/* The functions of libc that a rank reaches through the shim. Each entry jumps straight to libc until the
 * core installs its wrapper, called a stand-in. entries.S includes this too. */
#pragma once

/* The last four are those through which glibc's streams make their system calls. */
/* clang-format off */
#define TAUSHIM_LIBC_FUNCTIONS(X) \
  X(open, 0) X(open64, 1) X(openat, 2) X(openat64, 3) X(fopen, 4) X(fopen64, 5) X(freopen, 6) X(freopen64, 7) \
  X(close, 8) X(dup2, 9) X(dup3, 10) X(chdir, 11) X(fchdir, 12) X(fsync, 13) X(fdatasync, 14) \
  X(read, 15) X(write, 16) X(pread, 17) X(pwrite, 18) X(pread64, 19) X(pwrite64, 20) X(readv, 21) X(writev, 22) \
  X(preadv, 23) X(pwritev, 24) X(preadv64, 25) X(pwritev64, 26) X(__read_chk, 27) X(dlclose, 28) \
  X(pipe, 29) X(pipe2, 30) X(socketpair, 31) X(socket, 32) X(accept, 33) X(accept4, 34) X(closedir, 35) \
  X(aio_read, 36) X(aio_write, 37) X(aio_read64, 38) X(aio_write64, 39) X(dladdr, 40) \
  X(stat, 41) X(stat64, 42) X(lstat, 43) X(lstat64, 44) X(__xstat, 45) X(__xstat64, 46) X(__lxstat, 47) \
  X(__lxstat64, 48) X(fstatat, 49) X(fstatat64, 50) X(__fxstatat, 51) X(__fxstatat64, 52) X(statx, 53) X(access, 54) \
  X(faccessat, 55) X(mkdir, 56) X(mkdirat, 57) X(rmdir, 58) X(unlink, 59) X(unlinkat, 60) X(remove, 61) X(rename, 62) \
  X(renameat, 63) X(link, 64) X(symlink, 65) X(readlink, 66) X(opendir, 67) X(chmod, 68) X(truncate, 69) \
  X(truncate64, 70) X(raise, 71) X(abort, 72) X(__assert_fail, 73) \
  X(_IO_file_read, 74) X(_IO_file_write, 75) X(_IO_file_seek, 76) X(_IO_file_close, 77)
/* clang-format on */

#define TAUSHIM_LIBC_ENTRIES 78
#define TAUSHIM_DLADDR_ENTRY 40
#define TAUSHIM_FIRST_STREAM_ENTRY 74
