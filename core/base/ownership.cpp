#include "core/base/ownership.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

namespace taushim {
namespace {

bool is_this_user_or_root(uid_t owner) { return owner == geteuid() || owner == 0; }

bool is_given_new_files(uid_t owner, const Path& folder) {
  std::string probe = folder / ".taushim-owner-XXXXXX";
  if (mkdtemp(probe.data()) == nullptr) return false;
  struct stat status {};
  const bool is_given = lstat(probe.c_str(), &status) == 0 && status.st_uid == owner;
  rmdir(probe.c_str());
  return is_given;
}

}  // namespace

Owner owner_of_path(const Path& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return Owner::nobody;
  if (S_ISLNK(status.st_mode) && is_this_user_or_root(status.st_uid) && stat(path.c_str(), &status) != 0)
    return Owner::nobody;
  const bool is_ours = status.st_uid == geteuid() || is_given_new_files(status.st_uid, path.parent_path());
  return is_ours ? Owner::this_user : Owner::another_user;
}

bool is_trusted_file(const Path& path) {
  struct stat name {};
  struct stat file {};
  return lstat(path.c_str(), &name) == 0 && stat(path.c_str(), &file) == 0 &&
         is_this_user_or_root(name.st_uid) && is_this_user_or_root(file.st_uid) &&
         (file.st_mode & S_IWOTH) == 0;
}

bool lets_anyone_replace(const Path& folder) {
  struct stat status {};
  return stat(folder.c_str(), &status) == 0 && (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH;
}

}  // namespace taushim
