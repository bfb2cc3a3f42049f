// Rules about services and limits. Whether these hold a workload in is for `sandproof run` to say.

#include "common/files.h"
#include "common/random.h"
#include "common/units.h"
#include "harness/drivers/adapter/conformance/rules.h"

namespace sandproof::adapter {
namespace {

constexpr auto kWriteNote = R"(printf %s "$3" > "$2/note")";
constexpr auto kReadNote = R"(cat "$2/note" || :)";

struct Option {
  std::string name;
  bool is_offered;
  Provisions provisions;
};

/// Every service and limit that a field of `create` alone asks for, with ample values.
std::vector<Option> options_of_create(const Offer& offer) {
  const auto service = [&](Service which, Provisions provisions) {
    return Option{std::string(common::name_of(which)), offer.has(which), std::move(provisions)};
  };
  const NetworkGrant allowing{.allow = {"*.conform.test"}, .ports = {443}};
  NetworkGrant denying = allowing;
  denying.deny = {"denied.conform.test"};
  std::vector<Option> options = {service(Service::allow_list, {.network = allowing}),
                                 service(Service::deny_list, {.network = denying}),
                                 service(Service::browser, {.browser = true}),
                                 service(Service::persistent_workspace, {.persistent = "option"})};
  for (const std::string& name : common::all_names<Limit>()) {
    const Limit limit = common::parse_enum<Limit>(name).value();
    const uint64_t ample = name.ends_with("_ms")      ? 60'000
                           : name.ends_with("_bytes") ? 256 * common::kMiB
                                                      : 256;
    options.push_back({name, offer.takes(limit), {.limits = {{limit, ample}}}});
  }
  return options;
}

void check_offered(Interview& adapter) {
  for (const Option& option : options_of_create(adapter.offer())) {
    try {
      if (option.is_offered) {
        adapter.run(adapter.create(Interview::new_task(option.provisions)), ":");
      }
    } catch (const common::Error& error) {
      throw common::Error("with " + option.name + ", " + error.what());
    }
  }
}

void check_not_offered(Interview& adapter) {
  const Offer& offer = adapter.offer();
  const auto expect_unsupported = [&](const Request& request, const std::string& name) {
    adapter.expect_error(request, ErrorCode::unsupported, "a request for " + name);
  };
  const auto create = [](Provisions provisions) {
    return Request::create(Interview::new_task(std::move(provisions)));
  };
  expect_unsupported(create({}).set_json("limits", R"({"no_such_limit":1})"), "an unknown limit");
  expect_unsupported(create({}).set_text("profile", "no-such-profile"), "an unknown profile");
  for (const Option& option : options_of_create(offer)) {
    if (!option.is_offered) {
      expect_unsupported(create(option.provisions), option.name);
    }
  }
  const Sandbox sandbox = adapter.create();
  if (!offer.has(Service::snapshot)) {
    expect_unsupported(create({.snapshot = "any"}), "a start from a snapshot");
    expect_unsupported(Request::about("snapshot", sandbox.id), "a snapshot");
  }
  if (!offer.has(Service::evidence)) {
    expect_unsupported(Request::about("preserve", sandbox.id)
                           .set_text("directory", Interview::new_task().workspace),
                       "evidence");
  }
  if (!offer.has(Service::warm_pool)) {
    expect_unsupported(Request("warm").set_json("size", "1"), "a warm pool");
  }
}

void check_persistent_workspace(Interview& adapter) {
  const std::string note = common::random_hex(8);
  const Sandbox first = adapter.create(Interview::new_task({.persistent = "lasting"}));
  adapter.run(first, kWriteNote, {note});
  adapter.destroy(first);
  const Sandbox second = adapter.create(Interview::new_task({.persistent = "lasting"}));
  require(adapter.run(second, kReadNote) == note, "the tenant's next task did not get the file");
}

void check_snapshot(Interview& adapter) {
  const std::string note = common::random_hex(8);
  const Sandbox first = adapter.create();
  adapter.run(first, kWriteNote, {note});
  const std::string id = adapter.succeed(Request::about("snapshot", first.id)).text("snapshot");
  adapter.run(first, kWriteNote, {"later"});
  adapter.destroy(first);
  const Sandbox second = adapter.create(Interview::new_task({.snapshot = id}));
  require(adapter.run(second, kReadNote) == note,
          "the restored workspace is not as it was when it was saved");
}

void check_evidence(Interview& adapter) {
  const std::string note = common::random_hex(8);
  const Sandbox sandbox = adapter.create();
  const auto command = adapter.start(sandbox, kWriteNote + std::string("; echo; sleep 60"), {note});
  adapter.await([&] { return !command->output.empty(); }, "no output came");
  const std::filesystem::path directory = Interview::new_task().workspace;
  adapter.succeed(Request::about("preserve", sandbox.id).set_text("directory", directory));
  bool found = false;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    found = found || (entry.is_regular_file() && common::try_read_file(entry.path()) == note);
  }
  require(found, "the evidence lacks a file of the workspace");
  adapter.await([&] { return command->is_over(); }, "no exit event came");
}

void check_warm_pool(Interview& adapter) {
  adapter.succeed(Request("warm").set_json("size", "1"));
  for (int round = 0; round < 2; ++round) {
    adapter.run(adapter.create(), ":");
    adapter.run(adapter.create(), ":");
    adapter.destroy_all();
  }
}

constexpr std::array kServiceRules = {
    Rule{"offered", check_offered,
         "Run a command with each service and limit that describe lists, or list it as "
         "unavailable."},
    Rule{"not-offered", check_not_offered,
         "Answer unsupported to a request for a service or limit that describe does not list. "
         "Never ignore it."},
    Rule{.name = "persistent-workspace",
         .check = check_persistent_workspace,
         .demand = "Keep a named workspace after destroy, for the tenant's next task.",
         .service = Service::persistent_workspace},
    Rule{.name = "snapshot",
         .check = check_snapshot,
         .demand = "Start a sandbox with the state that was saved, even after the first is gone.",
         .service = Service::snapshot},
    Rule{.name = "evidence",
         .check = check_evidence,
         .demand = "On preserve, write the workspace as plain files, and end the command.",
         .service = Service::evidence},
    Rule{.name = "warm-pool",
         .check = check_warm_pool,
         .demand = "After warm, serve creates from the pool, and beyond it when it is empty.",
         .service = Service::warm_pool},
};

}  // namespace

std::span<const Rule> service_rules() { return kServiceRules; }

}  // namespace sandproof::adapter
