// A stand-in is our wrapper of a libc function. It calls the real function, and around that only reads the
// clock and adds to counters. A thread may be cancelled inside one, so like the MPI wrappers they are built
// without exception tables.
#include "core/runtime/api/libc_stand_ins.hpp"

#include <aio.h>
#include <dirent.h>
#include <fcntl.h>
#include <link.h>

#include <cstdio>
#include <type_traits>

#include "core/base/changes.hpp"
#include "core/runtime/api/this_thread.hpp"
#include "core/runtime/observe/files/file_calls.hpp"

namespace taushim {
namespace {

using Caller = FileCalls::Caller;
using Operation = FileCalls::Operation;

using Entry = LibcEntry;

constinit std::array<void*, TAUSHIM_LIBC_ENTRIES> real_functions{};
constinit Recorder* unload_listener = nullptr;

// Every argument of these functions fits a register, so it makes no difference which of them are variadic.
template <class Result, class... Arguments>
Result call_real(Entry entry, Arguments... arguments) {
  return reinterpret_cast<Result (*)(...)>(real_functions[entry])(arguments...);
}

// Our own file calls are ignored: our threads have private descriptors, and we close all that we open.
bool is_own_work() { return taushim_thread.slow_paths != 0; }

int descriptor_of(int descriptor) { return descriptor; }
int descriptor_of(const FILE* stream) { return stream == nullptr ? -1 : stream->_fileno; }

class TimedCall {
 public:
  /// Inlined, so that the registers are those of the stand-in's caller.
  [[gnu::always_inline]] TimedCall(Operation operation, int descriptor, const char* path = nullptr)
      : caller_(is_own_work() ? Caller::not_the_program : calls().caller_on(this_thread_recorder())),
        start_(calls().begin(caller_,
                             {0, operation, descriptor, path,
                              Registers{reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)),
                                        reinterpret_cast<std::uintptr_t>(__builtin_dwarf_cfa()),
                                        *static_cast<const std::uintptr_t*>(__builtin_frame_address(0))}})) {}

  void end(int descriptor) const { calls().end(caller_, descriptor, start_); }
  void add_transfer(Operation operation, int descriptor, ssize_t bytes) const {
    calls().add_transfer(caller_, operation, descriptor, bytes);
  }

  [[nodiscard]] Caller caller() const { return caller_; }

  static FileCalls& calls() { return FileCalls::of_process(); }

 private:
  Caller caller_;
  Ticks start_;
};

void note_descriptor(int descriptor, int folder = 0, const char* path = nullptr,
                     Caller opener = Caller::not_the_program) {
  if (!is_own_work()) FileCalls::of_process().note_change(descriptor, folder, path, opener);
}

// `Rest` are the arguments after the descriptor or the stream.
template <Entry kEntry, Operation kOperation, class File, class... Rest>
ssize_t transfer(File file, Rest... rest) {
  const int descriptor = descriptor_of(file);
  const TimedCall call(kOperation, descriptor);
  const auto bytes = call_real<ssize_t>(kEntry, file, rest...);
  call.add_transfer(kOperation, descriptor, bytes);
  call.end(descriptor);
  return bytes;
}

template <Entry kEntry, Operation kOperation, class Result, class File, class... Rest>
Result use_file(File file, Rest... rest) {
  const int descriptor = descriptor_of(file);
  const TimedCall call(kOperation, descriptor);
  const auto result = call_real<Result>(kEntry, file, rest...);
  call.end(descriptor);
  if (kOperation == Operation::closing) note_descriptor(descriptor);
  return result;
}

template <class Result, class Real>
[[gnu::always_inline]] inline Result open_file(int folder, const char* path, Real real) {
  const TimedCall call(Operation::opening, folder, path);
  const Result file = real();
  note_descriptor(descriptor_of(file), folder, path, call.caller());
  call.end(descriptor_of(file) < 0 ? FileCalls::kOnName : descriptor_of(file));
  return file;
}

template <Entry kEntry, class Result, class... Rest>
Result open_path(const char* path, Rest... rest) {
  return open_file<Result>(AT_FDCWD, path, [&] { return call_real<Result>(kEntry, path, rest...); });
}

template <Entry kEntry>
int open_in_folder(int folder, const char* path, int flags, mode_t mode) {
  return open_file<int>(folder, path, [&] { return call_real<int>(kEntry, folder, path, flags, mode); });
}

// No call on a name has more than five arguments. The path is number `kPath` of them, from 0, and follows its
// folder's descriptor if it has one.
template <Entry kEntry, std::size_t kPath, bool kHasFolder = false>
std::intptr_t use_name(const char* first, const char* second, const char* third, void* fourth, void* fifth) {
  const std::array<const char*, 4> leading = {nullptr, first, second, third};
  const int folder =
      kHasFolder ? static_cast<int>(reinterpret_cast<std::intptr_t>(leading[kPath])) : AT_FDCWD;
  const TimedCall call(Operation::looking_up, folder, leading[kPath + 1]);
  const auto result = call_real<std::intptr_t>(kEntry, first, second, third, fourth, fifth);
  call.end(FileCalls::kOnName);
  return result;
}

template <Entry kEntry, class... Rest>
int replace_descriptor(int from, int to, Rest... rest) {
  const auto result = call_real<int>(kEntry, from, to, rest...);
  note_descriptor(result);
  return result;
}

// Marks a pipe or socket at once. If it closed before the observer examined it, it would pass for a file.
void note_no_file(int descriptor) { note_descriptor(descriptor, 0, "/dev/null"); }

template <Entry kEntry, class... Arguments>
int make_socket(Arguments... arguments) {
  const auto descriptor = call_real<int>(kEntry, arguments...);
  note_no_file(descriptor);
  return descriptor;
}

int note_pair(int result, const int* ends) {
  if (result == 0) note_no_file(ends[0]), note_no_file(ends[1]);
  return result;
}

template <Entry kEntry, class... Rest>
int make_pipe(int* ends, Rest... rest) {
  return note_pair(call_real<int>(kEntry, ends, rest...), ends);
}

int make_socket_pair(int domain, int type, int protocol, int* ends) {
  return note_pair(call_real<int>(entry_socketpair, domain, type, protocol, ends), ends);
}

int close_folder(DIR* folder) {
  const int descriptor = folder != nullptr ? dirfd(folder) : -1;
  const auto result = call_real<int>(entry_closedir, folder);
  note_descriptor(descriptor);
  return result;
}

// libc's threads do MPI's nonblocking I/O, bypassing the stand-ins. Count it so it is not the program's.
template <Entry kEntry, Operation kOperation>
int start_transfer(aiocb* request) {
  const auto result = call_real<int>(kEntry, request);
  FileCalls& calls = FileCalls::of_process();
  if (result == 0 && calls.caller_on(this_thread_recorder()) == Caller::not_the_program)
    calls.add_transfer(Caller::not_the_program, kOperation, -1,
                       static_cast<std::int64_t>(request->aio_nbytes));
  return result;
}

// Counts the change before and after, so that no relative path is resolved against the wrong folder.
template <Entry kEntry, class Folder>
int change_folder(Folder folder) {
  FileCalls::of_process().note_change_of_folder();
  const auto result = call_real<int>(kEntry, folder);
  FileCalls::of_process().note_change_of_folder();
  return result;
}

int close_library(void* library) {
  const auto result = call_real<int>(entry_dlclose, library);
  unload_listener->notice_unload();
  return result;
}

// A dlclose may bypass us, as under a sanitizer. That matters only once another file is loaded.
void check_for_unloads() {
  // The loader's count and ours, at the last load.
  static constinit std::uint64_t unloads = 0;
  static constinit std::uint32_t noticed = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* first, std::size_t, void*) {
        if (note_change(unloads, first->dlpi_subs) && unload_listener->unloads().count() == noticed)
          unload_listener->notice_unload();
        noticed = unload_listener->unloads().count();
        return 1;
      },
      nullptr);
}

template <Entry kRead, Entry kWrite, class File, class... Rest>
void install_transfers(const auto& install) {
  install(kRead, &transfer<kRead, Operation::reading, File, void*, std::size_t, Rest...>);
  install(kWrite, &transfer<kWrite, Operation::writing, File, void*, std::size_t, Rest...>);
}

}  // namespace

void install_libc_stand_ins(const taushim_host& host, Recorder& recorder) noexcept {
  unload_listener = &recorder;
  const auto install = [&](Entry entry, auto* stand_in) {
    real_functions[entry] = host.libc_function(entry);
    if (real_functions[entry] != nullptr) host.set_stand_in(entry, reinterpret_cast<void*>(stand_in));
  };
  install(entry_open, &open_path<entry_open, int, int, mode_t>);
  install(entry_open64, &open_path<entry_open64, int, int, mode_t>);
  install(entry_openat, &open_in_folder<entry_openat>);
  install(entry_openat64, &open_in_folder<entry_openat64>);
  install(entry_fopen, &open_path<entry_fopen, FILE*, const char*>);
  install(entry_fopen64, &open_path<entry_fopen64, FILE*, const char*>);
  install(entry_freopen, &open_path<entry_freopen, FILE*, const char*, FILE*>);
  install(entry_freopen64, &open_path<entry_freopen64, FILE*, const char*, FILE*>);
  install(entry_close, &use_file<entry_close, Operation::closing, int, int>);
  install(entry__IO_file_close, &use_file<entry__IO_file_close, Operation::closing, int, FILE*>);
  install(entry_dup2, &replace_descriptor<entry_dup2>);
  install(entry_dup3, &replace_descriptor<entry_dup3, int>);
  install(entry_chdir, &change_folder<entry_chdir, const char*>);
  install(entry_fchdir, &change_folder<entry_fchdir, int>);
  install(entry_fsync, &use_file<entry_fsync, Operation::syncing, int, int>);
  install(entry_fdatasync, &use_file<entry_fdatasync, Operation::syncing, int, int>);
  install(entry__IO_file_seek, &use_file<entry__IO_file_seek, Operation::reading, off_t, FILE*, off_t, int>);
  install_transfers<entry_read, entry_write, int>(install);
  install_transfers<entry_readv, entry_writev, int>(install);
  install_transfers<entry_pread, entry_pwrite, int, off_t>(install);
  install_transfers<entry_pread64, entry_pwrite64, int, off_t>(install);
  install_transfers<entry_preadv, entry_pwritev, int, off_t>(install);
  install_transfers<entry_preadv64, entry_pwritev64, int, off_t>(install);
  install_transfers<entry__IO_file_read, entry__IO_file_write, FILE*>(install);
  install(entry___read_chk,
          &transfer<entry___read_chk, Operation::reading, int, void*, std::size_t, std::size_t>);
  install(entry_pipe, &make_pipe<entry_pipe>);
  install(entry_pipe2, &make_pipe<entry_pipe2, int>);
  install(entry_socketpair, &make_socket_pair);
  install(entry_socket, &make_socket<entry_socket, int, int, int>);
  install(entry_accept, &make_socket<entry_accept, int, void*, void*>);
  install(entry_accept4, &make_socket<entry_accept4, int, void*, void*, int>);
  install(entry_closedir, &close_folder);
  install(entry_aio_read, &start_transfer<entry_aio_read, Operation::reading>);
  install(entry_aio_read64, &start_transfer<entry_aio_read64, Operation::reading>);
  install(entry_aio_write, &start_transfer<entry_aio_write, Operation::writing>);
  install(entry_aio_write64, &start_transfer<entry_aio_write64, Operation::writing>);
  install(entry_stat, &use_name<entry_stat, 0>);
  install(entry_stat64, &use_name<entry_stat64, 0>);
  install(entry_lstat, &use_name<entry_lstat, 0>);
  install(entry_lstat64, &use_name<entry_lstat64, 0>);
  install(entry___xstat, &use_name<entry___xstat, 1>);
  install(entry___xstat64, &use_name<entry___xstat64, 1>);
  install(entry___lxstat, &use_name<entry___lxstat, 1>);
  install(entry___lxstat64, &use_name<entry___lxstat64, 1>);
  install(entry_fstatat, &use_name<entry_fstatat, 1, true>);
  install(entry_fstatat64, &use_name<entry_fstatat64, 1, true>);
  install(entry___fxstatat, &use_name<entry___fxstatat, 2, true>);
  install(entry___fxstatat64, &use_name<entry___fxstatat64, 2, true>);
  install(entry_statx, &use_name<entry_statx, 1, true>);
  install(entry_access, &use_name<entry_access, 0>);
  install(entry_faccessat, &use_name<entry_faccessat, 1, true>);
  install(entry_mkdir, &use_name<entry_mkdir, 0>);
  install(entry_mkdirat, &use_name<entry_mkdirat, 1, true>);
  install(entry_rmdir, &use_name<entry_rmdir, 0>);
  install(entry_unlink, &use_name<entry_unlink, 0>);
  install(entry_unlinkat, &use_name<entry_unlinkat, 1, true>);
  install(entry_remove, &use_name<entry_remove, 0>);
  install(entry_rename, &use_name<entry_rename, 0>);
  install(entry_renameat, &use_name<entry_renameat, 1, true>);
  install(entry_link, &use_name<entry_link, 0>);
  install(entry_symlink, &use_name<entry_symlink, 1>);
  install(entry_readlink, &use_name<entry_readlink, 0>);
  install(entry_opendir, &use_name<entry_opendir, 0>);
  install(entry_chmod, &use_name<entry_chmod, 0>);
  install(entry_truncate, &use_name<entry_truncate, 0>);
  install(entry_truncate64, &use_name<entry_truncate64, 0>);
  install(entry_dlclose, &close_library);
  host.set_load_listener(&check_for_unloads);
}

}  // namespace taushim
