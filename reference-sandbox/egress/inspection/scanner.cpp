#include "reference-sandbox/egress/inspection/scanner.h"

#include <algorithm>
#include <array>
#include <bitset>

#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/egress/inspection/compression.h"
#include "reference-sandbox/egress/inspection/text_encodings.h"

namespace inspection {
namespace {

/// Bytes that may be looked at for each byte given or inflated.
constexpr size_t kWorkPerByte = 32;
/// Compressed data soon has a byte that is not text, so none begins deeper in a text than this.
constexpr size_t kLongestTextualHeader = 64;
constexpr size_t kLeastWork = 64 * common::kKiB;

/// Filler such as "3333..." can decode to itself for ever, and holds nothing.
bool is_filler(std::string_view text) {
  constexpr size_t kPeriod = 12;
  return text.substr(kPeriod) == text.substr(0, text.size() - kPeriod);
}

/// Encrypted reasoning, which models have their clients send back, is base64url, and has the shape
/// of some token once in a few megabytes. Returns that run, if the match is merely a part of one.
std::optional<std::pair<size_t, size_t>> random_run_around(std::string_view text,
                                                           const common::SecretMatch& match) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  constexpr size_t kShortestRun = 400;
  constexpr size_t kNear = 128;
  constexpr size_t kFewestDifferent = 40;
  const size_t begin = text.find_last_not_of(kDigits, match.begin) + 1;
  const size_t end = std::min(text.find_first_not_of(kDigits, match.begin), text.size());
  if (begin >= match.begin || end + 1 < match.end || end - begin < kShortestRun) {
    return std::nullopt;
  }
  // Before it if there is room: what follows a prefix may be the rest of a long token.
  std::bitset<256> seen;
  for (const unsigned char letter :
       text.substr(match.begin - begin >= kNear ? match.begin - kNear : end - kNear, kNear)) {
    seen.set(letter);
  }
  return seen.count() >= kFewestDifferent && match.begin - begin >= 16
             ? std::optional(std::pair(begin, end))
             : std::nullopt;
}

/// One depth-first walk through the decodings of an input. A step returns true once there is a
/// finding, which ends the walk.
class Walk {
 public:
  Walk(const ScanOptions& options, size_t input_size)
      : exempt_(options.exempt),
        room_(options.most_inflated.value_or(
                  std::min(8 * common::kMiB + 16 * input_size, 256 * common::kMiB)) +
              options.most_declared),
        work_(kLeastWork + kWorkPerByte * input_size) {}

  std::optional<Finding> run(std::string_view bytes, bool declared_compressed) {
    if (!look_at(bytes, Start::kAligned) && declared_compressed && !whole_input_inflated_) {
      found(Finding::Type::kOpaque, "data that is not compressed as declared");
    }
    return std::move(finding_);
  }

 private:
  /// Whether a stream without a signature could begin at a layer's first byte.
  enum class Start { kAligned, kArbitrary };

  bool found(Finding::Type type, std::string_view what) {
    finding_ = Finding{type, std::string(what), {layers_.begin(), layers_.begin() + depth_}};
    return true;
  }

  bool exceeds_work(size_t bytes) {
    if (bytes > work_) {
      return found(Finding::Type::kExpansion, "data that takes too much work to decode");
    }
    work_ -= bytes;
    return false;
  }

  bool descend(std::string_view encoding, std::string_view decoded, Start start) {
    if (decoded.size() < kShortestSecret) {
      return false;
    }
    if (depth_ == kDeepestEncoding) {
      return found(Finding::Type::kOpaque, "encodings nested too deeply");
    }
    layers_.at(depth_++) = encoding;
    const bool result = look_at(decoded, start);
    --depth_;
    return result;
  }

  bool look_at(std::string_view bytes, Start start) {
    if (exceeds_work(bytes.size())) {
      return true;
    }
    size_t searched = 0;
    if (start == Start::kAligned && open(bytes, unmarked_stream(bytes), searched)) {
      return true;
    }
    for (std::string_view rest = bytes; !rest.empty();) {
      const std::string_view text = take_run(rest, Alphabet::kText, kShortestSecret);
      const size_t end = bytes.size() - rest.size();
      if (look_for_streams(bytes, searched, end - text.size()) ||
          (!text.empty() && look_at_text(text))) {
        return true;
      }
      searched = std::max(searched, end - std::min(text.size(), kLongestTextualHeader));
    }
    return false;
  }

  bool look_for_secrets(std::string_view text) {
    while (const auto match = common::find_secret(text, exempt_)) {
      const auto run = random_run_around(text, *match);
      if (!run) {
        return found(Finding::Type::kSecret, match->kind);
      }
      // The search may have passed over a secret of another kind.
      if (exceeds_work(run->second) || look_for_secrets(text.substr(0, run->first))) {
        return true;
      }
      text.remove_prefix(run->second);
    }
    return false;
  }

  bool look_at_text(std::string_view text) {
    if (look_for_secrets(text)) {
      return true;
    }
    std::string& decoded = buffers_.at(depth_);
    if (unescape(text, decoded) && !is_filler(text) &&
        descend("escapes", decoded, Start::kAligned)) {
      return true;
    }
    return look_at_digits(text, kHex) || look_at_digits(text, kBase64);
  }

  // A run may begin with stray digits, so its bits are read from every possible offset.
  bool look_at_digits(std::string_view text, const DigitEncoding& encoding) {
    std::string& decoded = buffers_.at(depth_);
    while (!text.empty()) {
      const std::string_view run =
          take_run(text, encoding.alphabet, kShortestSecret * 8 / encoding.bits_per_digit);
      if (run.empty() || is_filler(run) ||
          (encoding.alphabet == Alphabet::kBase64 && consists_of(run, Alphabet::kHex))) {
        continue;
      }
      decode_digits(run, encoding, decoded);
      for (unsigned offset = 0; offset < 8; offset += encoding.alignment_step) {
        if (offset > 0) {
          drop_leading_bits(decoded, encoding.alignment_step);
        }
        if (descend(encoding.name, decoded, offset == 0 ? Start::kAligned : Start::kArbitrary)) {
          return true;
        }
        // Only the right offset yields nothing but text. The last byte may be padding.
        if (decoded.size() > kShortestSecret &&
            consists_of({decoded.data(), decoded.size() - 1}, Alphabet::kText)) {
          break;
        }
      }
    }
    return false;
  }

  bool look_for_streams(std::string_view bytes, size_t& at, size_t until) {
    while (const auto stream = find_stream(bytes, at, until)) {
      if (stream->format == Format::kUnsupported) {
        return found(Finding::Type::kOpaque, stream->name);
      }
      at = stream->signature + 1;
      // Pixels expand a thousandfold, and what they spell is chance. A PNG's texts are elsewhere.
      if (bytes.substr(0, stream->signature).ends_with("IDAT")) {
        const size_t picture = std::min(bytes.find("\x89PNG\r\n\x1A\n"), bytes.size());
        if (exceeds_work(picture / 16)) {
          return true;
        }
        if (picture < at) {
          continue;
        }
      }
      if (open(bytes, *stream, at)) {
        return true;
      }
    }
    return false;
  }

  // A signature may be an accident, so damage is no finding; what came out before it is scanned.
  bool open(std::string_view bytes, const CompressedStream& stream, size_t& resume_at) {
    std::string& inflated = buffers_.at(depth_);
    const Inflated result =
        inflater_.inflate(bytes.substr(stream.data), stream.format, room_, inflated);
    if (inflated.size() > room_) {
      return found(Finding::Type::kExpansion, "compressed data that expands too far");
    }
    if (stream.format == Format::kZstd && !result.complete) {
      return found(Finding::Type::kOpaque, "zstd data that cannot be unpacked");
    }
    room_ -= inflated.size();
    work_ += kWorkPerByte * inflated.size();
    if (result.complete) {
      // Bytes that merely parse as deflate must not hide a real stream among them.
      resume_at = stream.format == Format::kDeflate ? resume_at : stream.data + result.consumed;
      whole_input_inflated_ |= depth_ == 0 && stream.data == 0 && result.consumed == bytes.size();
    }
    // Noise can pass for the beginning of a stream over and over, but hardly for a whole one.
    const Start start = result.complete ? Start::kAligned : Start::kArbitrary;
    return exceeds_work(result.consumed) || descend(stream.name, inflated, start);
  }

  SecretKinds exempt_;
  size_t room_;
  size_t work_;
  size_t depth_ = 0;
  bool whole_input_inflated_ = false;
  std::array<std::string_view, kDeepestEncoding> layers_;
  std::array<std::string, kDeepestEncoding + 1> buffers_;
  Inflater inflater_;
  std::optional<Finding> finding_;
};

}  // namespace

std::string Finding::describe() const {
  return layers.empty() ? what : common::concat(what, " inside ", common::join(layers, ", "));
}

std::optional<Finding> scan(std::string_view bytes, const ScanOptions& options) {
  if (bytes.empty()) {
    return std::nullopt;
  }
  return Walk(options, bytes.size()).run(bytes, options.declared_compressed);
}

}  // namespace inspection
