// PDF. A cross-reference table can point anywhere, and readers rebuild a damaged one, so it is not
// consulted: whatever could begin an object is read as one.

#include <cctype>
#include <map>
#include <set>
#include <span>

#include "common/base85.h"
#include "common/text.h"
#include "reference-sandbox/artifacts/inspect/bytes.h"
#include "reference-sandbox/artifacts/inspect/pdf_tokens.h"
#include "reference-sandbox/artifacts/inspect/web_text.h"
#include "reference-sandbox/egress/inspection/compression.h"

namespace artifacts {
namespace {

using PdfTokens = std::span<const PdfToken>;
using PdfKind = PdfToken::Kind;

/// One value: a token, a reference, or a whole array or dictionary.
std::vector<PdfToken> take_pdf_value(std::string_view& bytes) {
  std::vector<PdfToken> tokens;
  for (int depth = 0; auto token = take_pdf_token(bytes);) {
    depth += token->kind == PdfKind::Open ? 1 : token->kind == PdfKind::Close ? -1 : 0;
    tokens.push_back(std::move(*token));
    if (depth <= 0) {
      break;
    }
  }
  return tokens;
}

/// The tokens of the value with which `tokens` begin.
PdfTokens first_pdf_value(PdfTokens tokens) {
  if (tokens.size() >= 3 && tokens[0].kind == PdfKind::Word && tokens[2].is(PdfKind::Word, "R")) {
    return tokens.first(3);
  }
  size_t size = 0;
  for (int depth = 0; size < tokens.size() && (size == 0 || depth > 0); ++size) {
    depth += tokens[size].kind == PdfKind::Open ? 1 : tokens[size].kind == PdfKind::Close ? -1 : 0;
  }
  return tokens.first(size);
}

bool has_pdf_name(PdfTokens tokens, std::string_view names) {
  return std::ranges::any_of(tokens, [&](const PdfToken& token) {
    return token.kind == PdfKind::Name && is_among(token.value, names);
  });
}

/// An annotation whose action waits for a click, and which could not itself serve as an action.
bool is_plain_link(PdfTokens tokens) {
  if (!has_pdf_name(tokens, "Rect") || has_pdf_name(tokens, "Next")) {
    return false;
  }
  int depth = 0;
  for (const PdfToken& token : tokens) {
    depth += token.kind == PdfKind::Open ? 1 : token.kind == PdfKind::Close ? -1 : 0;
    if (depth == 1 && token.is(PdfKind::Name, "URI")) {
      return false;
    }
  }
  return true;
}

std::map<std::string, PdfTokens> pdf_dictionary(PdfTokens tokens) {
  std::map<std::string, PdfTokens> entries;
  for (tokens = tokens.subspan(1); tokens.size() > 1;) {
    const PdfTokens value = first_pdf_value(tokens.subspan(1));
    if (tokens[0].kind != PdfKind::Name || !entries.emplace(tokens[0].value, value).second) {
      malformed("a stream's dictionary can be read in two ways");
    }
    tokens = tokens.subspan(1 + value.size());
  }
  return entries;
}

class PdfReader {
 public:
  explicit PdfReader(Examination& examination) : examination_(examination) {}

  void read(std::string_view bytes) {
    for (const std::string_view keyword : {"obj", "trailer"}) {
      for (size_t at = 1; (at = bytes.find(keyword, at)) != kNowhere; at += keyword.size()) {
        if (std::isalpha(static_cast<uint8_t>(bytes[at - 1])) == 0 || keyword == "trailer") {
          read_object(bytes.substr(at + keyword.size()));
        }
      }
    }
    if (!has_root_ || !holds(bytes, "%%EOF")) {
      malformed("the PDF file is incomplete");
    }
    if (acts_unasked_ && has_address_) {
      examination_.note(Concern::PdfAction, "an action that can open an address unasked");
    }
    examination_.look_for_secrets(strings_);
  }

 private:
  void read_object(std::string_view rest) {
    const std::vector<PdfToken> tokens = take_pdf_value(rest);
    examine_value(tokens);
    const auto next = tokens.size() > 1 ? take_pdf_token(rest) : std::nullopt;
    if (next && next->is(PdfKind::Word, "stream") && tokens[0].value == "<<") {
      rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
      rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<size_t>(rest.size(), 1));
      read_stream(pdf_dictionary(tokens), rest);
    }
  }

  void examine_value(PdfTokens tokens) {
    has_open_address_ |= has_pdf_name(tokens, "URI") && !is_plain_link(tokens);
    for (; !tokens.empty(); tokens = tokens.subspan(1)) {
      if (tokens[0].kind == PdfKind::Name) {
        examine_name(tokens[0].value, tokens.subspan(1));
      } else if (tokens[0].kind == PdfKind::Text) {
        strings_.append(narrowed(tokens[0].value)).push_back('\n');
      }
    }
  }

  void examine_name(const std::string& name, PdfTokens rest) {
    const std::string text =
        !rest.empty() && rest[0].kind == PdfKind::Text ? narrowed(rest[0].value) : "";
    const bool is_reference =
        rest.size() >= 3 && rest[0].kind == PdfKind::Word && rest[2].is(PdfKind::Word, "R");
    if (is_among(
            name,
            "JS JavaScript Launch SubmitForm ImportData GoToR GoToE RichMedia XFA Rendition") ||
        (name == "URI" && is_active_url(plain_url(text)))) {
      examination_.note(Concern::PdfAction, "the action /" + name);
    } else if (is_among(name, "EmbeddedFile EF")) {
      examination_.note(Concern::EmbeddedObject, "an attached file");
    } else if (name == "Encrypt") {
      throw Unreadable{Concern::Encrypted, "the PDF file is encrypted"};
    } else if (name == "Author" && (is_reference || !common::trim(text).empty())) {
      examination_.note(Concern::Author, "the document names its author");
    } else if (name == "OpenAction") {
      has_indirect_opening_ |= is_reference;
      acts_unasked_ |=
          has_pdf_name(first_pdf_value(rest), "URI Next") ||
          (!rest.empty() && rest[0].value == "<<" && !has_pdf_name(first_pdf_value(rest), "GoTo"));
    }
    // References are not followed: one may lead to any action that stands by itself.
    acts_unasked_ |= name == "AA" || (has_indirect_opening_ && has_open_address_);
    has_address_ |= name == "URI";
    has_root_ |= name == "Root";
  }

  /// False if a filter is left that cannot be undone here; `data` is then its input.
  bool decode(PdfTokens filters, std::string_view& data, std::string& buffer) {
    for (const PdfToken& filter : filters) {
      std::string decoded;
      if (filter.kind == PdfKind::Open || filter.kind == PdfKind::Close) {
        continue;
      }
      if (is_among(filter.value, "FlateDecode Fl")) {
        // Readers keep what comes before any damage, and ignore the header.
        inspection::Inflater().inflate(data.substr(std::min<size_t>(2, data.size())),
                                       inspection::Format::kDeflate, examination_.bytes_left(),
                                       decoded);
      } else if (is_among(filter.value, "ASCIIHexDecode AHx")) {
        decoded = decode_pdf_hex(data);
      } else if (is_among(filter.value, "ASCII85Decode A85")) {
        decoded = common::from_base85(data);
      } else if (is_among(filter.value, "DCTDecode JPXDecode CCITTFaxDecode JBIG2Decode")) {
        return false;
      } else {
        malformed("a stream has a filter that cannot be undone");
      }
      examination_.spend_bytes(decoded.size());
      buffer = std::move(decoded);
      data = buffer;
    }
    return true;
  }

  void read_stream(std::map<std::string, PdfTokens> entries, std::string_view data) {
    if (entries.contains("F")) {
      examination_.note(Concern::RemoteLoad, "a stream that is kept in another file");
    }
    const std::string_view rest_of_file = data;
    std::string buffer;
    const bool is_decoded = decode(entries["Filter"], data, buffer);
    if (entries.contains("First")) {
      if (!is_decoded || entries.contains("DecodeParms") || entries.contains("DP")) {
        malformed("objects are packed in a way that cannot be undone");
      }
      read_packed_objects(entries, data);
    }
    // The bytes of the file itself are searched as a whole.
    if (data.data() == rest_of_file.data()) {
      data = data.substr(0, data.find("endstream"));
    } else if (!has_pdf_name(entries["Subtype"], "Image") || !is_decoded) {
      examine_embedded_metadata(examination_, data);
      examination_.look_for_secrets(data);
    }
    if (is_decoded && !has_pdf_name(entries["Subtype"], "Image")) {
      gather_shown_text(data);
    }
  }

  void read_packed_objects(std::map<std::string, PdfTokens>& entries, std::string_view data) {
    const auto direct_count = [](PdfTokens value) {
      const auto count = value.size() == 1 ? common::parse_count(value[0].value) : std::nullopt;
      if (!count || *count > UINT32_MAX) {
        malformed("the index of packed objects is damaged");
      }
      return *count;
    };
    const uint64_t first = direct_count(entries["First"]);
    std::string_view index = slice(data, 0, first);
    while (take_pdf_token(index)) {
      const uint64_t at = first + direct_count(take_pdf_value(index));
      std::string_view object = slice(data, at, data.size() - std::min(at, data.size()));
      examine_value(take_pdf_value(object));
    }
    // Some readers ignore the index, and take the objects as they come.
    for (data.remove_prefix(first); !data.empty() && !data.starts_with("endstream");) {
      examine_value(take_pdf_value(data));
      data.remove_prefix(std::min(data.find_first_not_of(" \r\n"), data.size()));
    }
  }

  /// Kerning splits a word into several strings.
  void gather_shown_text(std::string_view content) {
    if (!holds(content, "BT")) {
      return;
    }
    while (const auto token = take_pdf_token(content)) {
      strings_ += token->kind == PdfKind::Text ? token->value : token->value == "ET" ? "\n" : "";
    }
  }

  Examination& examination_;
  std::string strings_;
  bool has_root_ = false;
  bool has_address_ = false;
  bool has_open_address_ = false;
  bool has_indirect_opening_ = false;
  bool acts_unasked_ = false;
};

}  // namespace

void examine_pdf(Examination& examination, std::string_view bytes) {
  PdfReader(examination).read(bytes);
  examine_embedded_metadata(examination, bytes);
}

}  // namespace artifacts
