#pragma once

#include <chrono>
#include <set>
#include <string>
#include <string_view>

#include "core/base/files.hpp"
#include "core/base/ownership.hpp"

namespace taushim {

/// The file system through which ranks find each other before they may use MPI. Each operation returns zero
/// or an errno.
///
/// A node may answer `list` and `read` from its cache, and may say for a minute that a name is missing after
/// another node has made it. The server decides the other operations, but may report a failure for one that
/// it has carried out.
class SharedFiles {
 public:
  virtual ~SharedFiles() = default;
  virtual int make_folder(const Path& path) = 0;
  virtual int remove_folder(const Path& path) = 0;
  /// Fails if the file exists.
  virtual int create(const Path& path, std::string_view contents) = 0;
  virtual int remove(const Path& path) = 0;
  virtual int rename(const Path& from, const Path& to) = 0;
  virtual int list(const Path& folder, std::set<std::string>& names) = 0;
  virtual int read(const Path& path, std::string& contents) = 0;
  /// Only the real file system has other users.
  virtual Owner owner(const Path& /*path*/) { return Owner::this_user; }
  virtual void sleep(std::chrono::microseconds time) = 0;

  /// The operating system's.
  static SharedFiles& real();
};

}  // namespace taushim
