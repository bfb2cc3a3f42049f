#include "reference-sandbox/audit/concealed.h"

#include <algorithm>
#include <vector>

#include "common/base64.h"
#include "common/text.h"
#include "reference-sandbox/egress/inspection/text_encodings.h"

namespace audit {
namespace {

/// A shorter encoding would turn up by chance.
constexpr size_t kShortestSpelling = 8;
constexpr int kMostEscapeLayers = 3;

std::vector<std::string> encodings_of(std::string_view bytes) {
  const auto cores = common::base64_cores(bytes);
  return {common::to_hex(bytes), cores[0], cores[1], cores[2]};
}

/// Blind to the case of letters, to line breaks, to the two alphabets of base64, and to a form's
/// "+" for a space.
std::string folded(std::string_view text) {
  std::string plain = common::lowercase(text);
  std::erase_if(plain, [](char each) { return each == '\n' || each == '\r'; });
  std::ranges::replace(plain, '-', '+');
  std::ranges::replace(plain, ' ', '+');
  std::ranges::replace(plain, '_', '/');
  return plain;
}

}  // namespace

void ConcealedSecrets::add(std::string_view secret) {
  if (auto plain = folded(secret); !plain.empty()) {
    spellings_.insert(std::move(plain));
  }
  for (const auto& once : encodings_of(secret)) {
    if (once.size() >= kShortestSpelling) {
      spellings_.insert(folded(once));
      for (const auto& twice : encodings_of(once)) {
        spellings_.insert(folded(twice));
      }
    }
  }
}

bool ConcealedSecrets::appear_plainly_in(std::string_view text) const {
  const std::string plain = folded(text);
  return std::ranges::any_of(spellings_, [&](const std::string& spelling) {
    return plain.find(spelling) != std::string::npos;
  });
}

bool ConcealedSecrets::appear_in(std::string_view text) const {
  if (spellings_.empty()) {
    return false;
  }
  std::string layer(text);
  std::string inner;
  for (int depth = 0; !appear_plainly_in(layer); ++depth) {
    if (depth == kMostEscapeLayers || !inspection::unescape(layer, inner)) {
      return false;
    }
    layer.swap(inner);
  }
  return true;
}

}  // namespace audit
