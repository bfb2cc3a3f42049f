// Office Open XML, OpenDocument, the older compound files, and RTF.

#include <re2/re2.h>

#include <pugixml.hpp>

#include "common/text.h"
#include "reference-sandbox/artifacts/inspect/bytes.h"
#include "reference-sandbox/artifacts/inspect/web_text.h"

namespace artifacts {
namespace {

std::string_view local_part(std::string_view name) { return name.substr(name.rfind(':') + 1); }

class OfficeWalker : public pugi::xml_tree_walker {
 public:
  explicit OfficeWalker(Examination& examination) : examination_(examination) {}

  bool for_each(pugi::xml_node& node) override {
    if (node.type() == pugi::node_element) {
      examine_element(node);
      return true;
    }
    text_ += node.value();
    if (is_among(local_part(node.parent().name()), "instrText f")) {
      instructions_ += node.value();
    }
    return true;
  }

  /// Editors split words between runs, so these are looked at only when they are whole.
  void conclude() {
    static const RE2 starts_program(R"((?i)\bDDE(AUTO)?\b|\|'[^']*'!)", RE2::Latin1);
    static const RE2 fetches(R"((?i)\bINCLUDE(TEXT|PICTURE)\b|WEBSERVICE\s*\()", RE2::Latin1);
    if (RE2::PartialMatch(instructions_, starts_program)) {
      examination_.note(Concern::Macro, "a DDE field");
    }
    if (RE2::PartialMatch(instructions_, fetches)) {
      examination_.note(Concern::RemoteLoad, "a field or formula that fetches something");
    }
    examination_.look_for_secrets(text_);
  }

 private:
  void examine_element(const pugi::xml_node& node) {
    const std::string_view name = local_part(node.name());
    if (is_among(name, "p si fldChar c")) {
      text_ += '\n';
      instructions_ += ' ';
    }
    if (name == "Relationship") {
      examine_relationship(node);
    } else if (is_among(name, "ddeLink dde-source event-listener script")) {
      examination_.note(Concern::Macro, common::concat("the element ", name));
    } else if (is_among(name, "creator lastModifiedBy initial-creator author") &&
               !common::trim(node.child_value()).empty()) {
      examination_.note(Concern::Author, "the document names its author");
    }
    for (const pugi::xml_attribute& attribute : node.attributes()) {
      const std::string_view key = local_part(attribute.name());
      const std::string_view value = attribute.value();
      if (key == "instr" || key == "formula") {
        instructions_ += common::concat(" ", value, " ");
      } else if (key == "author" && !value.empty()) {
        examination_.note(Concern::Author, "a comment or change names its author");
      } else if (key == "href" && name != "a" && is_remote_url(plain_url(value))) {
        examination_.note(Concern::RemoteLoad, common::concat("a remote ", name));
      } else if (key == "ContentType" && holds(common::lowercase(value), "macroenabled")) {
        examination_.note(Concern::Macro, "a document of a type that has macros");
      }
    }
  }

  void examine_relationship(const pugi::xml_node& node) {
    const std::string type = common::lowercase(node.attribute("Type").value());
    const std::string kind = type.substr(type.rfind('/') + 1);
    const std::string target = plain_url(node.attribute("Target").value());
    if (is_among(kind, "vbaproject xlmacrosheet xlintlmacrosheet")) {
      examination_.note(Concern::Macro, "a part of the kind " + kind);
    } else if (is_among(kind, "oleobject control activexcontrolbinary afchunk")) {
      examination_.note(Concern::EmbeddedObject, "a part of the kind " + kind);
    } else if (kind != "hyperlink" &&
               (plain_url(node.attribute("TargetMode").value()) == "external" ||
                is_remote_url(target))) {
      examination_.note(Concern::RemoteLoad, "an external " + kind);
    } else if (is_active_url(target)) {
      examination_.note(Concern::WebScript, "a link that runs");
    }
  }

  Examination& examination_;
  std::string text_;
  std::string instructions_;
};

}  // namespace

void examine_office_name(Examination& examination, const std::string& name) {
  const std::string path = common::lowercase(name);
  if (path.ends_with("vbaproject.bin") || path.starts_with("basic/") ||
      path.starts_with("scripts/") || holds(path, "/macrosheets/")) {
    examination.note(Concern::Macro, "the part " + name);
  }
}

void examine_office_xml(Examination& examination, std::string_view bytes) {
  pugi::xml_document document;
  if (!document.load_buffer(bytes.data(), bytes.size(),
                            pugi::parse_default | pugi::parse_ws_pcdata_single)) {
    malformed("a part of the document is not XML");
  }
  OfficeWalker walker(examination);
  document.traverse(walker);
  walker.conclude();
}

void examine_compound_file(Examination& examination, std::string_view bytes) {
  // The names of its streams are in UTF-16, and so is much of its text.
  std::string narrow(bytes);
  std::erase(narrow, '\0');
  if (holds(narrow, "EncryptedPackage")) {
    throw Unreadable{Concern::Encrypted, "the document needs a password"};
  }
  if (holds(common::lowercase(narrow), "_vba_project")) {
    examination.note(Concern::Macro, "a VBA project");
  }
  examination.note(Concern::EmbeddedObject, "an OLE compound file, which can hold anything");
  examination.look_for_secrets(narrow);
}

void examine_rich_text(Examination& examination, std::string_view text) {
  if (holds(text, "\\obj")) {
    examination.note(Concern::EmbeddedObject, "an OLE object");
  }
  if (holds(text, "\\template") || holds(text, "INCLUDEPICTURE") || holds(text, "INCLUDETEXT")) {
    examination.note(Concern::RemoteLoad, "an external template or field");
  }
  if (holds(text, "DDEAUTO")) {
    examination.note(Concern::Macro, "a DDE field");
  }
  if (holds(text, "{\\author ")) {
    examination.note(Concern::Author, "the document names its author");
  }
}

}  // namespace artifacts
