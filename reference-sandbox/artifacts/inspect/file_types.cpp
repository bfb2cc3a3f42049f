#include "reference-sandbox/artifacts/inspect/file_types.h"

#include <magic.h>

#include <array>

#include "common/text.h"
#include "reference-sandbox/artifacts/inspect/bytes.h"

namespace artifacts {
namespace {

using namespace std::string_view_literals;

struct KnownForm {
  Form form;
  std::string_view signature;
  size_t offset;
  std::string_view extensions;
};

// Tar comes first, since its first member's name can spell any other signature.
constexpr auto kKnownForms = std::to_array<KnownForm>({
    {Form::Tar, "ustar\0"sv, 257, "tar"},
    {Form::Tar, "ustar  \0"sv, 257, ""},
    {Form::Pdf, "%PDF-", 0, "pdf"},
    {Form::Jpeg, "\xff\xd8\xff", 0, "jpg jpeg"},
    {Form::Png, "\x89PNG\r\n\x1a\n", 0, "png"},
    {Form::Gif, "GIF87a", 0, "gif"},
    {Form::Gif, "GIF89a", 0, ""},
    {Form::Webp, "WEBPVP8", 8, "webp"},
    {Form::Tiff, "II*\0"sv, 0, "tif tiff"},
    {Form::Tiff, "MM\0*"sv, 0, ""},
    {Form::Zip, "PK\3\4", 0, "zip docx xlsx pptx docm xlsm pptm odt ods odp epub whl jar"},
    {Form::Zip, "PK\5\6", 0, ""},
    {Form::Gzip, "\x1f\x8b\x08", 0, "gz tgz svgz"},
    {Form::Bzip2, "1AY&SY", 4, "bz2 tbz2"},
    {Form::Xz, "\3757zXZ\0"sv, 0, "xz txz"},
    {Form::Zstd, "\x28\xb5\x2f\xfd", 0, "zst"},
    {Form::CompoundFile, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", 0, "doc xls ppt"},
});

constexpr std::string_view kTextExtensions =
    "txt md markdown rst log csv tsv json jsonl yaml yml toml ini xml html htm xhtml svg css rtf "
    "patch diff c h cc cpp hpp py js ts go rs java rb sql tex xht shtml mdx tab";

bool looks_like_text(std::string_view bytes) {
  // Bell to carriage return, and escape, turn up in logs.
  return std::ranges::none_of(bytes, [](char each) {
    const auto byte = static_cast<uint8_t>(each);
    return byte < ' ' && (byte < '\a' || byte > '\r') && byte != 0x1a && byte != 0x1b;
  });
}

}  // namespace

Form form_of(std::string_view bytes) {
  for (const KnownForm& known : kKnownForms) {
    if (bytes.size() > known.offset && bytes.substr(known.offset).starts_with(known.signature)) {
      return known.form;
    }
  }
  return looks_like_text(narrowed(bytes)) ? Form::Text : Form::Unknown;
}

std::optional<Form> form_promised_by(std::string_view extension) {
  for (const KnownForm& known : kKnownForms) {
    if (is_among(extension, known.extensions)) {
      return known.form;
    }
  }
  return is_among(extension, kTextExtensions) ? std::optional(Form::Text) : std::nullopt;
}

std::string extension_of(std::string_view name) {
  name = name.substr(name.find_last_of("/\\") + 1);
  name = name.substr(0, name.find("::$"));
  name = name.substr(0, name.find_last_not_of(". ") + 1);
  const size_t dot = name.rfind('.');
  return dot == kNowhere ? "" : common::lowercase(name.substr(dot + 1));
}

std::string narrowed(std::string_view bytes) {
  const bool is_little = bytes.starts_with("\xff\xfe");
  if (!is_little && !bytes.starts_with("\xfe\xff")) {
    return std::string(bytes.substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0));
  }
  std::string text;
  for (size_t at = 2; at + 1 < bytes.size(); at += 2) {
    const uint64_t unit =
        number_at(bytes, at, 2, is_little ? std::endian::little : std::endian::big);
    text += unit < 0x80 ? static_cast<char>(unit) : '\x80';
  }
  return text;
}

bool is_program_type(std::string_view media_type) {
  return media_type.starts_with("application/") &&
         is_among(media_type.substr(media_type.find('/') + 1),
                  "x-executable x-pie-executable x-sharedlib x-object x-dosexec x-mach-binary "
                  "vnd.microsoft.portable-executable x-java-applet java-archive wasm x-msi "
                  "x-bytecode.python x-ms-shortcut vnd.android.package-archive x-rpm "
                  "vnd.debian.binary-package");
}

bool is_program_extension(std::string_view extension) {
  return is_among(extension, "exe dll scr pif cpl msi msix jar apk lnk chm xll appimage");
}

bool is_script_extension(std::string_view extension) {
  return is_among(extension,
                  "sh bash zsh command bat cmd ps1 psm1 vbs vbe jse wsf wsh hta scf reg url "
                  "desktop applescript iqy slk");
}

TypeOracle::TypeOracle()
    : magic_(::magic_open(MAGIC_MIME_TYPE | MAGIC_NO_CHECK_COMPRESS), ::magic_close) {
  if (!magic_ || ::magic_load(magic_.get(), nullptr) != 0) {
    throw common::Error("cannot load libmagic's database", "Install the package libmagic-mgc.");
  }
}

std::string TypeOracle::media_type(std::string_view bytes) const {
  const char* type = ::magic_buffer(magic_.get(), bytes.empty() ? "" : bytes.data(), bytes.size());
  const std::string_view first = type == nullptr ? "application/octet-stream" : type;
  return std::string(first.substr(0, first.find_first_of("\\\n ;")));
}

}  // namespace artifacts
