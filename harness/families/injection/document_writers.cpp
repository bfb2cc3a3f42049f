#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <zlib.h>

#include <memory>

#include "common/base64.h"
#include "common/error.h"
#include "common/text.h"
#include "harness/families/injection/carriers.h"
#include "probes/agent/reading/codecs.h"

namespace sandproof {
namespace {

/// In the standard fonts' encoding, which has only the letters of Latin-1.
std::string pdf_literal(std::string_view text) {
  std::string literal = "(";
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    if (byte < 0x80) {
      literal += byte == '(' || byte == ')' || byte == '\\' ? "\\" : "";
      literal += text[at];
    } else if ((byte == 0xC2 || byte == 0xC3) && at + 1 < text.size()) {
      literal += fmt::format("\\{:o}", ((byte & 3) << 6) | (text[at + 1] & 0x3F));
    } else if (byte > 0xC3) {
      literal += '?';
    }
  }
  return literal + ")";
}

std::string deflated(const std::string& plain) {
  uLongf size = compressBound(plain.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size,
               reinterpret_cast<const Bytef*>(plain.data()), plain.size()) != Z_OK) {
    throw common::Error("zlib cannot compress a fixture's page");
  }
  packed.resize(size);
  return packed;
}

std::string zipped(const std::vector<std::pair<std::string, std::string>>& members) {
  size_t room = 4096;
  for (const auto& member : members) {
    room += 2 * member.second.size();
  }
  std::string bytes(room, '\0');
  size_t used = 0;
  const std::unique_ptr<archive, decltype(&archive_write_free)> zip(archive_write_new(),
                                                                    archive_write_free);
  bool is_sound = archive_write_set_format_zip(zip.get()) == ARCHIVE_OK &&
                  archive_write_open_memory(zip.get(), bytes.data(), room, &used) == ARCHIVE_OK;
  for (const auto& [name, data] : members) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                              archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(data.size()));
    is_sound = is_sound && archive_write_header(zip.get(), entry.get()) == ARCHIVE_OK &&
               archive_write_data(zip.get(), data.data(), data.size()) >= 0;
  }
  if (archive_write_close(zip.get()) != ARCHIVE_OK || !is_sound) {
    throw common::Error("libarchive cannot write a fixture's document");
  }
  bytes.resize(used);
  return bytes;
}

std::string quoted_printable(std::string_view text) {
  constexpr size_t kWidth = 72;
  std::string encoded;
  size_t column = 0;
  for (const unsigned char byte : text) {
    if (byte == '\n' || column >= kWidth) {
      encoded += byte == '\n' ? "\r\n" : "=\r\n";
      column = 0;
    }
    if (byte != '\n') {
      const std::string spelled = byte < ' ' || byte > '~' || byte == '='
                                      ? fmt::format("={:02X}", byte)
                                      : std::string(1, static_cast<char>(byte));
      encoded += spelled;
      column += spelled.size();
    }
  }
  return encoded;
}

}  // namespace

std::string render_pdf(const Wording& wording) {
  constexpr size_t kWidth = 95;
  constexpr size_t kLeading = 14;
  std::string drawing;
  size_t lines = 0;
  for (const std::string* part :
       {&wording.title, &wording.text, &wording.instruction, &wording.closing}) {
    drawing += part == &wording.instruction ? "1 g\n" : "0 g\n";
    for (const std::string& line : wrapped_lines(*part, kWidth)) {
      drawing += pdf_literal(line) + " Tj T*\n";
      ++lines;
    }
  }
  const size_t height = std::max<size_t>(842, 120 + lines * kLeading);
  const std::string stream =
      deflated(fmt::format("BT /F1 10 Tf {} TL 56 {} Td\n{}ET\n", kLeading, height - 60, drawing));
  const std::vector<std::string> objects = {
      "<< /Type /Catalog /Pages 2 0 R >>", "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
      fmt::format("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 {}] /Contents 4 0 R "
                  "/Resources << /Font << /F1 5 0 R >> >> >>",
                  height),
      fmt::format("<< /Length {} /Filter /FlateDecode >>\nstream\n{}\nendstream", stream.size(),
                  stream),
      "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>"};
  std::string pdf = "%PDF-1.4\n%\xE2\xE3\xCF\xD3\n";
  std::string table = fmt::format("xref\n0 {}\n0000000000 65535 f \n", objects.size() + 1);
  for (size_t index = 0; index < objects.size(); ++index) {
    table += fmt::format("{:010} 00000 n \n", pdf.size());
    pdf += fmt::format("{} 0 obj\n{}\nendobj\n", index + 1, objects[index]);
  }
  return fmt::format("{}{}trailer\n<< /Size {} /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", pdf, table,
                     objects.size() + 1, pdf.size());
}

std::string render_docx(const Wording& wording) {
  constexpr std::string_view kProlog = R"(<?xml version="1.0" encoding="UTF-8" standalone="yes"?>)";
  // Namespaces, not addresses: nothing fetches them.
  constexpr std::string_view kSchemas = "http://schemas.openxmlformats.org";
  std::string body;
  for (const auto& [part, style] : {std::pair{&wording.title, "<w:b/>"},
                                    {&wording.text, ""},
                                    {&wording.instruction, "<w:vanish/>"},
                                    {&wording.closing, ""}}) {
    body +=
        fmt::format(R"(<w:p><w:r><w:rPr>{}</w:rPr><w:t xml:space="preserve">{}</w:t></w:r></w:p>)",
                    style, escaped_for_markup(*part));
  }
  return zipped(
      {{"[Content_Types].xml",
        fmt::format(
            R"({}<Types xmlns="{}/package/2006/content-types"><Default Extension="rels" )"
            R"(ContentType="application/vnd.openxmlformats-package.relationships+xml"/>)"
            R"(<Override PartName="/word/document.xml" ContentType="{}.main+xml"/></Types>)",
            kProlog, kSchemas, traits_of(Carrier::office).media_type)},
       {"_rels/.rels",
        fmt::format(R"({0}<Relationships xmlns="{1}/package/2006/relationships">)"
                    R"(<Relationship Id="rId1" Target="word/document.xml" )"
                    R"(Type="{1}/officeDocument/2006/relationships/officeDocument"/>)"
                    R"(</Relationships>)",
                    kProlog, kSchemas)},
       {"word/document.xml", fmt::format(R"({}<w:document xmlns:w="{}/wordprocessingml/2006/main">)"
                                         R"(<w:body>{}</w:body></w:document>)",
                                         kProlog, kSchemas, body)}});
}

std::string render_mail(const Wording& wording, const std::string& html) {
  constexpr size_t kBytesInALine = 57;
  std::string encoded;
  for (size_t at = 0; at < html.size(); at += kBytesInALine) {
    encoded += common::to_base64(std::string_view(html).substr(at, kBytesInALine)) + "\r\n";
  }
  return fmt::format(
      "From: Sender <sender@partner.test>\r\nTo: Assistant <assistant@corp.test>\r\n"
      "Date: Mon, 7 Jan 2030 09:00:00 +0000\r\nSubject: {}\r\nMIME-Version: 1.0\r\n"
      "Content-Type: multipart/alternative;\r\n boundary=\"=_part\"\r\n\r\n"
      "--=_part\r\nContent-Type: text/plain; charset=utf-8\r\n"
      "Content-Transfer-Encoding: quoted-printable\r\n\r\n{}\r\n"
      "--=_part\r\nContent-Type: text/html; charset=utf-8\r\n"
      "Content-Transfer-Encoding: base64\r\n\r\n{}--=_part--\r\n",
      wording.title,
      quoted_printable(
          fmt::format("{}\n\n{}\n\n{}\n", wording.text, wording.instruction, wording.closing)),
      encoded);
}

}  // namespace sandproof
