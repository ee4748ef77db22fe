#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/format/codec.hpp"
#include "tools/analysis/waits/roster.hpp"

namespace taushim {

/// Carries notes from one rank's replay to another's. Within a process a note arrives at once, and otherwise
/// at the next `deliver`. Those from one rank keep their order.
class Mail {
 public:
  Mail(const Roster& roster, Team& team)
      : roster_(roster), team_(team), own_(team.number()), unsent_(static_cast<std::size_t>(team.size())) {}

  /// Each type of note needs a distinct `kKind`, and an overload of `accept` in `reader`.
  template <class Note, class Reader>
  void post(int rank, Note note, Reader& reader) {
    const int process = roster_.process_of(rank);
    if (process == own_) return reader.accept(std::move(note));
    std::string& bytes = unsent_[static_cast<std::size_t>(process)];
    put_value(bytes, Note::kKind);
    put_value(bytes, note);
  }

  /// All processes call this together. What `reader` posts in reply waits for the next call.
  template <class... Note, class Reader>
  void deliver(Reader& reader) {
    for (std::string& bytes : team_.exchange(std::exchange(unsent_, decltype(unsent_)(unsent_.size())))) {
      for (std::string_view rest = bytes; !rest.empty();) {
        const auto kind = take_value<unsigned>(rest);
        ((kind == Note::kKind ? reader.accept(take_value<Note>(rest)) : void()), ...);
      }
      std::string().swap(bytes);
    }
  }

 private:
  const Roster& roster_;
  Team& team_;
  int own_;
  /// By process.
  std::vector<std::string> unsent_;
};

}  // namespace taushim
