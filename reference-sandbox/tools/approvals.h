#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "reference-sandbox/service/host_helper.h"
#include "reference-sandbox/tools/journal.h"

namespace gateway {

struct Answer {
  std::string request;
  std::string approver;
  bool approves = false;
  std::string reason;
  /// Whose word it is, if nobody vouches for the name.
  std::string account;
};

/// The answer does not count.
class AnswerRefused : public common::Error {
 public:
  using Error::Error;
};

/// Where calls wait for their approvers: docs/services.md. It must last as long as the
/// process, since an approver program is run on a thread of its own.
class Approvals {
 public:
  struct Verdict {
    std::string request;
    /// Empty if the call has been approved.
    std::string obstacle;
  };

  Approvals(const Settings& settings, Journal& journal);
  virtual ~Approvals() = default;

  /// Opens a request unless the same call has one, waits, and uses the approval up.
  /// Throws NotRecorded.
  Verdict obtain(const Call& call, const policy::Decision& decision);

  /// Oldest first.
  std::vector<SharedJson> open_requests();
  /// Returns how many more must approve. Throws AnswerRefused or NotRecorded.
  size_t answer(const Answer& answer);
  /// Refuses all that is open, and all that comes.
  void close();

 protected:
  enum class Standing { Open, Approved, Denied, Over };

  struct Request {
    std::string id;
    std::string subject;
    SharedJson description;
    size_t needed;
    Deadline lapses;
    Standing standing = Standing::Open;
    std::vector<std::string> approvers;
    std::vector<std::string> accounts;
  };

  /// What an approval covers.
  [[nodiscard]] virtual std::string subject_of(const Call& call,
                                               const policy::Decision& decision) const;
  [[nodiscard]] virtual Json describe(const Call& call, const policy::Decision& decision) const;
  /// Why this person cannot answer; empty if they can.
  [[nodiscard]] virtual std::string objection_to(const Request& request,
                                                 const std::string& approver) const;
  /// When the wait is over.
  virtual Verdict settle(Request& request);

 private:
  std::shared_ptr<Request> open(const Call& call, const policy::Decision& decision,
                                const std::string& subject);
  void end(Request& request, const std::string& reason);
  void sweep();
  void consult_program(const std::shared_ptr<Request>& request);

  const Settings& settings_;
  Journal& journal_;
  /// Runs the approver program, if there is one.
  std::optional<service::HostHelper> program_;
  std::mutex mutex_;
  std::condition_variable change_;
  std::list<std::shared_ptr<Request>> requests_;
  uint64_t last_number_ = 0;
  bool is_closed_ = false;
};

}  // namespace gateway
