#include "reference-sandbox/egress/inspect.h"

#include "common/text.h"
#include "reference-sandbox/egress/refusal.h"

namespace egress {
namespace {

using inspection::Finding;

/// A scan of this size takes about as long as handing it to another thread.
constexpr size_t kLargestInlineScan = 8 * common::kKiB;

/// Everything but the body, with spaces between the parts so that no encoding runs across them.
std::string envelope_of(const Message& request) {
  std::string text = common::concat(request.method, " ", request.target);
  for (const Fields* fields : {&request.headers, &request.trailers}) {
    for (const auto& [name, value] : *fields) {
      text.append(" ").append(name).append(": ").append(value);
    }
  }
  return text;
}

Task<> inspect_part(std::string_view part, std::string_view bytes, inspection::ScanOptions options,
                    Workers& workers) {
  std::optional<Finding> finding;
  const bool is_small = bytes.size() <= kLargestInlineScan;
  if (is_small) {
    inspection::ScanOptions quick = options;
    quick.most_inflated = kLargestInlineScan;
    quick.most_declared = 0;
    finding = inspection::scan(bytes, quick);
  }
  if (!is_small || (finding && finding->type == Finding::Type::kExpansion)) {
    const std::function<void()> work = [&] { finding = inspection::scan(bytes, options); };
    co_await workers.run(work);
  }
  if (finding && finding->type == Finding::Type::kSecret) {
    throw Refusal(Reason::kSecret,
                  common::concat("a secret in the ", part, ": ", finding->describe()),
                  finding->what);
  }
  if (finding) {
    throw Refusal(Reason::kUninspectable,
                  common::concat("cannot inspect the ", part, ": ", finding->describe()));
  }
}

bool is_declared_compressed(const Message& request) {
  bool compressed = false;
  for (const std::string& coding : request.headers.items("content-encoding")) {
    if (coding == "gzip" || coding == "x-gzip" || coding == "deflate" || coding == "zstd") {
      compressed = true;
    } else if (coding != "identity" && !coding.empty()) {
      throw Refusal(Reason::kUninspectable,
                    "cannot inspect the body: its Content-Encoding is not gzip, deflate or zstd");
    }
  }
  return compressed;
}

}  // namespace

Task<> inspect(const Message& request, const Rule& rule, Workers& workers) {
  inspection::ScanOptions options{.exempt = rule.allowed_secrets};
  const std::string envelope = envelope_of(request);
  co_await inspect_part("URL or headers", envelope, options, workers);
  if (!request.body.empty()) {
    options.declared_compressed = is_declared_compressed(request);
    options.most_declared = options.declared_compressed ? rule.max_upload : 0;
    co_await inspect_part("body", request.body, options, workers);
  }
}

}  // namespace egress
