#include "core/format/joint_file.hpp"

#include <sys/stat.h>

#include "core/format/record_bytes.hpp"

namespace taushim {

JointFile::JointFile(Path path, int flags) : file_(std::move(path), flags) {
  // Not by its name, which a newer file may have by now.
  struct stat status {};
  if (fstat(file_.descriptor(), &status) != 0) throw_file_error("examine", file_.path());
  length_ = static_cast<std::uint64_t>(status.st_size);
}

std::optional<JointFile::Part> JointFile::part_at(std::uint64_t offset) {
  if (offset >= length_) return std::nullopt;
  format::Header header{};
  file_.seek(offset);
  if (file_.read(reinterpret_cast<char*>(&header), sizeof header) != sizeof header ||
      header.magic != format::kMagic || header.used < sizeof header || header.used > length_ - offset)
    return std::nullopt;
  return Part{header, offset};
}

std::vector<JointFile::Part> JointFile::parts() {
  std::vector<Part> all;
  for (auto part = part_at(0); part; part = part_at(part->offset + part->header.used)) all.push_back(*part);
  return all;
}

std::optional<JointFile::Part> JointFile::part_of(int rank) {
  for (const Part& part : parts()) {
    if (part.header.rank == rank) return part;
  }
  return std::nullopt;
}

std::string JointFile::read(const Part& part) {
  file_.seek(part.offset);
  std::string block(part.header.used, '\0');
  block.resize(file_.read(block.data(), block.size()));
  return block;
}

void JointFile::rewrite_header(const Part& part) {
  file_.seek(part.offset);
  file_.write(format::bytes_of(part.header));
  file_.close();
}

}  // namespace taushim
