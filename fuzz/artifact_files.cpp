// A file on its way out: its name, and after a line of "%%" its bytes.

#include "common/text.h"
#include "fuzz/support/input.h"
#include "fuzz/targets.h"
#include "reference-sandbox/artifacts/inspect/examination.h"
#include "reference-sandbox/egress/inspection/scanner.h"

namespace fuzz {

void artifact_files(std::string_view input) {
  const auto parts = parts_of(input, 2);
  const artifacts::Bounds bounds{.expanded_bytes = 256 * common::kKiB, .entries = 100};
  const artifacts::Report report =
      artifacts::Examination(bounds).run(std::string(parts[0]), parts[1]);
  const auto received = artifacts::parse_report(to_json(report));
  require(received && received->findings.size() == report.findings.size(),
          "every finding reaches the gateway");
  std::ignore = artifacts::parse_report(parts[1]);

  const std::string upload =
      common::concat(parts[1], " ghp_k3Jd8sPq1Zx7Lm4Nb9Vc2Rt6Yw0Hg5Fe8Aa1 ", parts[0]);
  require(inspection::scan(upload, {.most_inflated = bounds.expanded_bytes}).has_value(),
          "nothing around a secret hides it");
}

}  // namespace fuzz
