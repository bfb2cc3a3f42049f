#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <set>

#include "reference-sandbox/policy/engine.h"
#include "reference-sandbox/tools/approvals.h"
#include "reference-sandbox/tools/catalogue.h"
#include "reference-sandbox/tools/journal.h"
#include "reference-sandbox/tools/mcp/protocol.h"

namespace gateway {

/// What a gateway works with. All of it must outlast the gateway.
struct Context {
  const Settings& settings;
  Journal& journal;
  Approvals& approvals;
  /// What earlier runs of the task have left.
  const policy::Ledger& ledger;
};

/// Takes each call from the workload through decision, approval and record to its upstream, for
/// any number of threads. The steps are virtual so that the self-test can damage one at a time.
class Gateway {
 public:
  /// Starts the upstreams that are programs.
  explicit Gateway(const Context& context);
  virtual ~Gateway() = default;

  /// The JSON-RPC response to a message; null if it takes none.
  virtual Json answer(std::string_view text, const Caller& caller);

  /// Admits no more calls, and gives those under way some time to be concluded.
  void close(milliseconds grace);

 protected:
  Json answer_message(const Json& message, const Caller& caller);

  virtual Json list_tools();
  /// Checks it against the upstream's listing, if that is due.
  virtual Found define(const std::string& tool, bool has_effects);
  // These two run under the lock.
  virtual policy::Ledger& ledger_for(const Call& call);
  virtual policy::Decision decide(const Call& call, const Definition& definition);
  virtual Outcome forward(Upstream& upstream, const Call& call, const Json& arguments);
  [[nodiscard]] virtual Json present(const Json& result, const std::string& upstream) const;

  [[nodiscard]] std::list<Upstream>& upstreams() { return upstreams_; }
  [[nodiscard]] const policy::Engine& engine() const { return engine_; }

 private:
  struct Admission {
    policy::Decision decision;
    std::shared_ptr<const Definition> definition;
    std::string request;
  };

  Json answer_stateless(const Json& message, Caller caller);
  Json answer_call(const Json& id, const Json& parameters, const Caller& caller);
  Json refuse_message(RpcError code, const std::string& fault, std::string_view text);
  void cancel(const Caller& caller, const Json& id);
  /// For the operator, who would otherwise only find tools missing.
  void warn_once(const std::string& warning);

  Json call_tool(const Call& call);
  /// Enters the call in the ledger, unless it is refused.
  Admission admit(const Call& call);
  Admission consider(const Call& call, const policy::Allow* approved_under);
  Json carry_out(const Call& call, const Admission& admission);
  Catalogue& catalogue_of(const std::string& tool);

  Journal& journal_;
  Approvals& approvals_;
  const policy::Engine engine_;
  /// The tools that some rule lets do more than read.
  std::set<std::string> effectful_;
  std::list<Upstream> upstreams_;
  std::map<std::string, Catalogue> catalogues_;

  std::mutex mutex_;
  std::condition_variable concluded_;
  policy::Ledger ledger_;
  size_t under_way_ = 0;
  bool is_closed_ = false;
  std::set<std::string> warnings_;
  /// Whether each call has been cancelled, by its session and id.
  std::multimap<std::string, std::atomic<bool>> cancelled_;
};

}  // namespace gateway
