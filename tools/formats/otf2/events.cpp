#include <algorithm>
#include <memory>

#include <functional>
#include "tools/formats/otf2/definitions.hpp"
#include "tools/formats/otf2/export.hpp"

namespace taushim::trace {
namespace {

bool has_root(OTF2_CollectiveOp operation) {
  return operation == OTF2_COLLECTIVE_OP_BCAST || operation == OTF2_COLLECTIVE_OP_REDUCE ||
         operation == OTF2_COLLECTIVE_OP_GATHER || operation == OTF2_COLLECTIVE_OP_GATHERV ||
         operation == OTF2_COLLECTIVE_OP_SCATTER || operation == OTF2_COLLECTIVE_OP_SCATTERV;
}

// One location's events.
class Otf2Events {
 public:
  Otf2Events(const Otf2Archive& archive, Otf2Definitions& definitions, OTF2_EvtWriter* writer, int rank,
             std::function<OTF2_EvtWriter*()> metric_writer)
      : archive_(archive),
        definitions_(definitions),
        writer_(writer),
        rank_(rank),
        metric_writer_(std::move(metric_writer)),
        attributes_(archive.check(OTF2_AttributeList_New()), OTF2_AttributeList_Delete) {}

  void write(const Event& event) {
    archive_.check(dispatch(event));
    last_time_ = event.at.time;
  }

 private:
  OTF2_ErrorCode dispatch(const Event& event) {
    switch (event.kind) {
      case Kind::enter: return enter(event);
      case Kind::leave: return leave(event);
      case Kind::send:
      case Kind::send_done:
      case Kind::receive_posted:
      case Kind::receive:
      case Kind::cancelled: return point_to_point(event);
      case Kind::collective_begin: return begin_collective(event);
      case Kind::collective_end: return end_collective(event);
      case Kind::counter: return metric(event);
      default: totals_.add(event); return OTF2_SUCCESS;
    }
  }

  OTF2_ErrorCode enter(const Event& event) {
    const Otf2Definitions::SiteRefs& site = definitions_.site(event.at.site);
    if (site.source != OTF2_UNDEFINED_SOURCE_CODE_LOCATION) {
      archive_.check(OTF2_AttributeList_AddSourceCodeLocationRef(attributes_.get(),
                                                                 Otf2Definitions::call_site, site.source));
    }
    if (site.caller != OTF2_UNDEFINED_STRING)
      archive_.check(
          OTF2_AttributeList_AddStringRef(attributes_.get(), Otf2Definitions::caller, site.caller));
    return OTF2_EvtWriter_Enter(writer_, attributes_.get(), event.at.time, site.region);
  }

  OTF2_ErrorCode leave(const Event& event) {
    const auto attach = [&](Otf2Definitions::Attribute attribute, std::uint64_t value) {
      if (value != 0) archive_.check(OTF2_AttributeList_AddUint64(attributes_.get(), attribute, value));
    };
    const CallTotals totals = std::exchange(totals_, {});
    attach(Otf2Definitions::bytes_sent, totals.sent);
    attach(Otf2Definitions::bytes_received, totals.received);
    attach(Otf2Definitions::failed_polls, totals.failed_polls);
    attach(Otf2Definitions::in_polls, totals.in_polls);
    return OTF2_EvtWriter_Leave(writer_, attributes_.get(), event.at.time,
                                definitions_.site(event.at.site).region);
  }

  OTF2_ErrorCode point_to_point(const Event& event) {
    const Nanoseconds time = event.at.time;
    const std::optional<std::uint32_t> peer = definitions_.rank_in(event.communicator, event.peer);
    // OTF2 cannot name a peer outside the archive, so such a message is left out with its request.
    if (peer || event.peer == kNoRank) {
      if (event.kind == Kind::receive_posted)
        return OTF2_EvtWriter_MpiIrecvRequest(writer_, nullptr, time, event.request);
      if (event.kind == Kind::cancelled)
        return OTF2_EvtWriter_MpiRequestCancelled(writer_, nullptr, time, event.request);
    }
    if (!peer) return OTF2_SUCCESS;
    const OTF2_CommRef comm = definitions_.communicator(event.communicator);
    const auto tag = static_cast<std::uint32_t>(event.tag);
    const bool blocks = event.request == 0;
    if (event.kind == Kind::send_done)
      return blocks ? OTF2_SUCCESS : OTF2_EvtWriter_MpiIsendComplete(writer_, nullptr, time, event.request);
    if (event.kind == Kind::send) {
      return blocks ? OTF2_EvtWriter_MpiSend(writer_, nullptr, time, *peer, comm, tag, event.sent)
                    : OTF2_EvtWriter_MpiIsend(writer_, nullptr, time, *peer, comm, tag, event.sent,
                                              event.request);
    }
    return blocks ? OTF2_EvtWriter_MpiRecv(writer_, nullptr, time, *peer, comm, tag, event.received)
                  : OTF2_EvtWriter_MpiIrecv(writer_, nullptr, time, *peer, comm, tag, event.received,
                                            event.request);
  }

  OTF2_ErrorCode begin_collective(const Event& event) {
    if (!definitions_.site(event.at.site).collective) {
      totals_.add(event);
    } else if (event.request != 0) {
      return OTF2_EvtWriter_NonBlockingCollectiveRequest(writer_, nullptr, event.at.time, event.request);
    }
    return OTF2_SUCCESS;
  }

  OTF2_ErrorCode end_collective(const Event& event) {
    const std::optional<OTF2_CollectiveOp> operation = definitions_.site(event.origin.site).collective;
    if (!operation) return OTF2_SUCCESS;
    const OTF2_CommRef comm = definitions_.communicator(event.communicator);
    const std::uint32_t root =
        definitions_.root_in(event.communicator, event.peer, rank_, has_root(*operation));
    if (event.request != 0) {
      return OTF2_EvtWriter_NonBlockingCollectiveComplete(writer_, nullptr, event.at.time, *operation, comm,
                                                          root, event.sent, event.received, event.request);
    }
    // The begin and end records are written together, so that a time window never separates them.
    archive_.check(OTF2_EvtWriter_MpiCollectiveBegin(writer_, nullptr, last_time_));
    return OTF2_EvtWriter_MpiCollectiveEnd(writer_, nullptr, event.at.time, *operation, comm, root,
                                           event.sent, event.received);
  }

  OTF2_ErrorCode metric(const Event& event) {
    const OTF2_Type type = OTF2_TYPE_DOUBLE;
    const OTF2_MetricValue value{.floating_point = event.value};
    return OTF2_EvtWriter_Metric(metric_writer_(), nullptr, event.at.time, event.counter, 1, &type, &value);
  }

  const Otf2Archive& archive_;
  Otf2Definitions& definitions_;
  OTF2_EvtWriter* writer_;
  int rank_;
  std::function<OTF2_EvtWriter*()> metric_writer_;
  std::unique_ptr<OTF2_AttributeList, decltype(&OTF2_AttributeList_Delete)> attributes_;
  CallTotals totals_;
  Nanoseconds last_time_ = 0;
};

}  // namespace

// One location at a time, since each open writer holds a descriptor and megabytes of buffer.
void write_otf2(Excerpt& excerpt, const Path& anchor) {
  const Trace& trace = excerpt.trace();
  Otf2Archive archive(anchor, trace.locations.size());
  archive.open();
  Otf2Definitions definitions(trace);
  EventStore store = excerpt.by_location();
  const Nanoseconds start = excerpt.clamp(trace.start);
  Nanoseconds end = start;
  std::vector<std::uint64_t> counts(trace.locations.size());

  std::map<std::size_t, std::uint64_t> metric_counts;
  Progress progress("writing", counts.size());
  archive.check(OTF2_Archive_OpenEvtFiles(archive.get()));
  archive.check(OTF2_Archive_OpenDefFiles(archive.get()));
  const auto finish_location = [&](OTF2_EvtWriter* writer, OTF2_LocationRef location, std::uint64_t& count) {
    archive.check(OTF2_EvtWriter_GetNumberOfEvents(writer, &count));
    archive.check(OTF2_Archive_CloseEvtWriter(archive.get(), writer));
    // Readers expect each location's own definitions, even if there are none.
    archive.check(OTF2_Archive_CloseDefWriter(
        archive.get(), archive.check(OTF2_Archive_GetDefWriter(archive.get(), location))));
  };
  for (std::size_t index = 0; index < counts.size(); ++index) {
    OTF2_EvtWriter* const writer = archive.check(OTF2_Archive_GetEvtWriter(archive.get(), index));
    const OTF2_LocationRef metric_location = counts.size() + metric_counts.size();
    OTF2_EvtWriter* metric_writer = nullptr;
    Otf2Events events(archive, definitions, writer, trace.locations[index].rank, [&] {
      if (metric_writer == nullptr)
        metric_writer = archive.check(OTF2_Archive_GetEvtWriter(archive.get(), metric_location));
      return metric_writer;
    });
    const std::unique_ptr<Cursor> cursor = store.open(index);
    for (Event event; cursor->next(event); progress.reach(index)) {
      events.write(event);
      end = std::max(end, event.at.time);
    }
    finish_location(writer, index, counts[index]);
    if (metric_writer != nullptr) finish_location(metric_writer, metric_location, metric_counts[index]);
  }
  archive.check(OTF2_Archive_CloseDefFiles(archive.get()));
  archive.check(OTF2_Archive_CloseEvtFiles(archive.get()));
  definitions.write(archive, counts, metric_counts, start, end);
  archive.finish();
}

}  // namespace taushim::trace
