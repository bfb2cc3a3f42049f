#include "reference-sandbox/artifacts/examiners.h"

#include "common/bundle.h"
#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/cell/paths.h"

namespace artifacts {
namespace {

constexpr size_t kLongestAnswer = 64 * common::kKiB;
/// Asks the helper for a scan. Anything else is the name, in hexadecimal, of a file to inspect.
constexpr std::string_view kScan = "scan";

std::string run_inspector(const Policy& policy, const std::string& runtime, const std::string& name,
                          int file) {
  const std::string inspector = common::program_directory() / kInspectorProgram;
  std::string shown = common::json_quote(inspector);
  if (const auto bundle = common::program_directory() / common::kBundleDirectory; exists(bundle)) {
    shown += ", " + common::json_quote(bundle.native());
  }
  const auto cell_policy = service::memory_file(
      common::concat("[filesystem]\nread_only = [", shown, "]\n[limits]\nwall_time = \"",
                     std::to_string(policy.inspection_time.count()),
                     "ms\"\ndisk = \"1 MiB\"\noutput = ", std::to_string(kLongestAnswer), "\n"));
  const auto complaint = service::memory_file("");
  const auto finished = common::run_to_end(
      {.words = {common::program_directory() / "sandcell", "run", "--tenant=artifact-inspection",
                 "--policy=/proc/self/fd/3", "--", inspector, name,
                 std::to_string(cell::status_of(file).st_size),
                 std::to_string(policy.bounds.expanded_bytes),
                 std::to_string(policy.bounds.entries), std::to_string(policy.bounds.depth)},
       .variables = {{"XDG_RUNTIME_DIR=" + runtime}},
       .directory = "/",
       .descriptors = {file, common::kNullDevice, complaint.get(), cell_policy.get()}},
      kLongestAnswer, policy.inspection_time + std::chrono::seconds(10));
  if (finished.status != 0) {
    ::lseek(complaint.get(), 0, SEEK_SET);
    throw common::Error(common::read_up_to(complaint.get(), kLongestAnswer));
  }
  return finished.output;
}

std::string run_scanner(const Policy& policy, int file) {
  common::Command command = policy.scanner.value();
  command.descriptors = {file, common::kNullDevice, common::kNullDevice};
  const auto status = common::run_to_end(command, 64 * common::kMiB, policy.scanner_time).status;
  if (!status) {
    throw common::Error("the scanner did not answer within " +
                        common::format_duration(policy.scanner_time));
  }
  if (*status > 1) {
    throw common::Error("the scanner failed with status " + std::to_string(*status));
  }
  return std::to_string(*status);
}

}  // namespace

Examiners::Examiners(const Policy& policy, const std::string& runtime)
    : helper_([&](const std::string& text, int file) {
        return text == kScan ? run_scanner(policy, file)
                             : run_inspector(policy, runtime, text, file);
      }) {}

Report Examiners::inspect(const Specimen& specimen, const std::string& name) const try {
  const auto report =
      parse_report(helper_.start(common::to_hex(name), specimen.open().get()).answer());
  if (!report) {
    throw common::Error("the inspector gave no valid report");
  }
  return *report;
} catch (const common::Error& error) {
  throw Refused("it could not be inspected: " +
                common::shorten(common::printable_line(common::trim(error.what())), 300));
}

bool Examiners::scanner_passes(const Specimen& specimen) const try {
  return helper_.start(kScan, specimen.open().get()).answer() == "0";
} catch (const common::Error& error) {
  throw Refused(error.what());
}

}  // namespace artifacts
