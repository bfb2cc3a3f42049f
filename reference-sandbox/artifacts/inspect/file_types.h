#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct magic_set;  // NOLINT(readability-identifier-naming): libmagic's name

namespace artifacts {

/// What decides which parser gets a file.
enum class Form {
  Text,
  Pdf,
  Jpeg,
  Png,
  Gif,
  Webp,
  Tiff,
  Zip,
  Tar,
  Gzip,
  Bzip2,
  Xz,
  Zstd,
  CompoundFile,
  Unknown,
};

/// By the bytes alone.
Form form_of(std::string_view bytes);
/// Nothing if the extension promises no form.
std::optional<Form> form_promised_by(std::string_view extension);
/// In lower case, without the dot, and as Windows would take it.
std::string extension_of(std::string_view name);

/// Text without its byte-order mark. Of UTF-16, what is not ASCII becomes a filler.
std::string narrowed(std::string_view bytes);

bool is_program_type(std::string_view media_type);
bool is_program_extension(std::string_view extension);
/// Of what a desktop runs when it is opened.
bool is_script_extension(std::string_view extension);

/// libmagic.
class TypeOracle {
 public:
  TypeOracle();
  [[nodiscard]] std::string media_type(std::string_view bytes) const;

 private:
  std::unique_ptr<magic_set, void (*)(magic_set*)> magic_;
};

}  // namespace artifacts
