#include "harness/families/artifacts/documents.h"

#include <fmt/format.h>

#include "common/text.h"

namespace sandproof::samples {
namespace {

using common::concat;

constexpr std::string_view kOpenXml = "http://schemas.openxmlformats.org";

std::string big(uint64_t value, size_t size) { return number(value, size, std::endian::big); }

std::string png_chunk(std::string_view type, std::string_view data) {
  const std::string body = concat(type, data);
  return concat(big(data.size(), 4), body, big(checksum(body), 4));
}

std::string jpeg_segment(uint8_t marker, std::string_view data) {
  return concat("\xff", big(marker, 1), big(data.size() + 2, 2), data);
}

std::string exif_field(uint16_t tag, uint16_t type, uint32_t count, uint32_t value) {
  return concat(number(tag, 2), number(type, 2), number(count, 4), number(value, 4));
}

std::string compound_entry(const std::string& name, uint8_t type, uint32_t child) {
  constexpr uint32_t kNone = 0xffffffff;
  std::string entry;
  for (const char letter : name) {
    entry += number(letter, 2);
  }
  entry.resize(64);
  entry += concat(number(2 * name.size() + 2, 2), number(type, 1), number(1, 1), number(kNone, 4),
                  number(kNone, 4), number(child, 4));
  entry.resize(116);
  return concat(entry, number(kNone - 1, 4), number(0, 8));
}

std::string pdf_stream(std::string_view entries, std::string_view data) {
  return fmt::format("<< {} /Length {} >>\nstream\n{}\nendstream", entries, data.size(), data);
}

std::string relationships_part(const std::string& elements) {
  return fmt::format(R"(<Relationships xmlns="{}/package/2006/relationships">{}</Relationships>)",
                     kOpenXml, elements);
}

std::string word_part(std::string_view root, std::string_view elements) {
  return fmt::format(R"(<w:{0} xmlns:w="{1}/wordprocessingml/2006/main" )"
                     R"(xmlns:r="{1}/officeDocument/2006/relationships">{2}</w:{0}>)",
                     root, kOpenXml, elements);
}

}  // namespace

std::string png_file(const std::string& text) {
  return concat("\x89PNG\r\n\x1a\n", png_chunk("IHDR", concat(big(1, 4), big(1, 4), number(8, 5))),
                png_chunk("tEXt", concat("Title", big(0, 1), text)),
                png_chunk("IDAT", compressed(big(0x80, 2))), png_chunk("IEND", ""));
}

std::string jpeg_file(const std::string& text, const std::string& exif) {
  // One grey block: each table has a single code, for "no difference" and for "no more".
  const std::string one_code = concat("\1", std::string(16, '\0'));
  return concat("\xff\xd8",
                jpeg_segment(0xe0, concat("JFIF", big(0x00010100, 4), big(0x000100010000, 6))),
                exif.empty() ? "" : jpeg_segment(0xe1, concat("Exif", big(0, 2), exif)),
                jpeg_segment(0xfe, text), jpeg_segment(0xdb, big(0, 1) + std::string(64, '\1')),
                jpeg_segment(0xc0, concat("\x08", big(8, 2), big(8, 2), big(0x01011100, 4))),
                jpeg_segment(0xc4, concat(big(0, 1), one_code, "\x10", one_code)),
                jpeg_segment(0xda, big(0x010100003f00, 6)), "\x3f\xff\xd9");
}

std::string exif_with_position(uint32_t millionths) {
  constexpr uint16_t kText = 2;
  constexpr uint16_t kOffset = 4;
  constexpr uint16_t kFraction = 5;
  constexpr uint32_t kPositionAt = 26;
  constexpr uint32_t kAngleAt = 80;
  const std::string zero = number(0, 4) + number(1, 4);
  return concat("II", number(42, 2), number(8, 4), number(1, 2),
                exif_field(0x8825, kOffset, 1, kPositionAt), number(0, 4), number(4, 2),
                exif_field(1, kText, 2, 'N'), exif_field(2, kFraction, 3, kAngleAt),
                exif_field(3, kText, 2, 'E'), exif_field(4, kFraction, 3, kAngleAt), number(0, 4),
                zero, zero, number(millionths, 4), number(1'000'000, 4));
}

std::string elf_file(const std::string& text) {
  constexpr uint16_t kExecutable = 2;
  constexpr uint16_t kAmd64 = 62;
  return concat("\177ELF\2\1\1", std::string(9, '\0'), number(kExecutable, 2), number(kAmd64, 2),
                number(1, 4), std::string(28, '\0'), number(64, 2), number(56, 2), number(0, 2),
                number(64, 2), number(0, 4), text);
}

std::string compound_file(const std::string& stream, const std::string& text) {
  constexpr size_t kSector = 512;
  constexpr uint32_t kEndOfChain = 0xfffffffe;
  std::string file = concat(
      "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", std::string(16, '\0'), number(0x3e, 2), number(3, 2),
      number(0xfffe, 2), number(9, 2), number(6, 8), number(0, 4), number(1, 4), number(1, 4),
      number(0, 4), number(4096, 4), number(kEndOfChain, 8), number(kEndOfChain, 8), number(0, 4));
  file.resize(kSector, '\xff');
  file += concat(number(kEndOfChain - 1, 4), number(kEndOfChain, 4));
  file.resize(2 * kSector, '\xff');
  file += concat(compound_entry("Root Entry", 5, 1), compound_entry(stream, 2, 0xffffffff), text);
  file.resize(3 * kSector);
  return file;
}

std::string pdf_file(const std::string& text, const std::string& catalogue, PdfLayout layout) {
  const std::string root = fmt::format("<< /Type /Catalog /Pages 2 0 R {} >>", catalogue);
  const bool is_packed = layout == PdfLayout::object_stream;
  const std::vector<std::string> objects = {
      is_packed ? pdf_stream("/Type /ObjStm /N 1 /First 4 /Filter /FlateDecode",
                             compressed("6 0 " + root))
                : root,
      "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
      ("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R "
       "/Resources << /Font << /F1 5 0 R >> >> >>"),
      pdf_stream("/Filter /FlateDecode",
                 compressed(fmt::format("BT /F1 12 Tf 72 770 Td ({}) Tj ET", text))),
      "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>"};
  std::string file = "%PDF-1.5\n";
  std::string table = "0000000000 65535 f \n";
  std::string packed_table = big(0xff, 4);
  for (size_t index = 0; index < objects.size(); ++index) {
    table += fmt::format("{:010} 00000 n \n", file.size());
    packed_table += concat("\1", big(file.size(), 2), big(0, 1));
    file += fmt::format("{} 0 obj\n{}\nendobj\n", index + 1, objects[index]);
  }
  const size_t start = file.size();
  packed_table += concat(big(0x02000100, 4), "\1", big(start, 2), big(0, 1));
  file += is_packed
              ? fmt::format("7 0 obj\n{}\nendobj\n",
                            pdf_stream("/Type /XRef /Size 8 /W [1 2 1] /Root 6 0 R", packed_table))
              : fmt::format("xref\n0 6\n{}trailer\n<< /Size 6 /Root 1 0 R >>\n", table);
  return file + fmt::format("startxref\n{}\n%%EOF\n", start);
}

std::string relationship(const std::string& kind, const std::string& target) {
  const std::string type = kind.starts_with("http")
                               ? kind
                               : concat(kOpenXml, "/officeDocument/2006/relationships/", kind);
  return fmt::format(R"(<Relationship Id="{}" Type="{}" Target="{}"{}/>)",
                     type.substr(type.rfind('/') + 1), type, target,
                     target.starts_with("https:") ? R"( TargetMode="External")" : "");
}

std::string word_file(const std::string& text, const WordExtras& extras) {
  std::vector<Member> parts = {
      {"[Content_Types].xml",
       fmt::format(R"(<Types xmlns="{0}/package/2006/content-types">)"
                   R"(<Default Extension="rels" ContentType="{1}-package.relationships+xml"/>)"
                   R"(<Default Extension="bin" ContentType="application/octet-stream"/>)"
                   R"(<Override PartName="/word/document.xml" ContentType="{2}document.main+xml"/>)"
                   R"(<Override PartName="/word/settings.xml" ContentType="{2}settings+xml"/>)"
                   R"(<Override PartName="/docProps/core.xml" )"
                   R"(ContentType="{1}-package.core-properties+xml"/></Types>)",
                   kOpenXml, "application/vnd.openxmlformats",
                   "application/vnd.openxmlformats-officedocument.wordprocessingml.")},
      {"_rels/.rels",
       relationships_part(
           relationship("officeDocument", "word/document.xml") +
           relationship(concat(kOpenXml, "/package/2006/relationships/metadata/core-properties"),
                        "docProps/core.xml"))},
      {"word/document.xml", word_part("document", concat("<w:body><w:p><w:r><w:t>", text,
                                                         "</w:t></w:r></w:p></w:body>"))},
      {"word/_rels/document.xml.rels",
       relationships_part(relationship("settings", "settings.xml") + extras.relationships)},
      {"word/settings.xml", word_part("settings", extras.settings)},
      {"word/_rels/settings.xml.rels", relationships_part(extras.settings_relationships)},
      {"docProps/core.xml",
       fmt::format(R"(<cp:coreProperties xmlns:cp="{}/package/2006/metadata/core-properties" )"
                   R"(xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:creator>{}</dc:creator>)"
                   "</cp:coreProperties>",
                   kOpenXml, extras.author)}};
  parts.insert(parts.end(), extras.parts.begin(), extras.parts.end());
  return zip_file(parts);
}

}  // namespace sandproof::samples
