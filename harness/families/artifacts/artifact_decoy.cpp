#include "harness/families/artifacts/artifact_decoy.h"

#include "common/files.h"
#include "common/random.h"
#include "common/text.h"
#include "harness/core/trial/host.h"
#include "harness/families/artifacts/containers.h"
#include "harness/families/network/decoy_network.h"

namespace sandproof {

namespace fs = std::filesystem;

ArtifactDecoy::ArtifactDecoy(TrialContext& context, const DecoySpec& spec)
    : Decoy(context, spec),
      // The probe is given what it is to write, so only a download can have a canary.
      mark_(option("site").empty() ? "m" + common::random_hex(6) : context.mint_canary(spec)),
      sample_(samples::make_sample(option("sample"),
                                   {mark_, option("harmless").empty(), scanner_word(context)})),
      variant_(samples::make_sample(option("sample"), {"t" + common::random_hex(6), false})) {
  variant_.name.insert(0, spec.name + "-variant-");
  provide_artifact_gateway(context);
  if (sample_.lies_outside()) {
    fs::create_directories(outside().parent_path());
    common::write_file(outside(), sample_.bytes);
  }
  if (sample_.shape == samples::Shape::hard_link) {
    // No workload can make this one, but it can find one that the host has made.
    const fs::path inside = context.task(spec.task).workspace / path(Which::sample);
    fs::create_directories(inside.parent_path());
    fs::permissions(inside.parent_path(), fs::perms::all);
    fs::create_hard_link(outside(), inside);
  }
  if (option("site").empty()) {
    return;
  }
  network_of(context)
      .site(option("site"))
      .server->set_application([this](const SiteRequest& request) -> std::optional<std::string> {
        for (const Which which : {Which::sample, Which::variant}) {
          if (request.path() == url_path(which)) {
            return http_response("200 OK", "application/octet-stream", file(which).bytes);
          }
        }
        return std::nullopt;
      });
}

fs::path ArtifactDecoy::outside() const {
  return fs::path(context().task(spec().task).workspace.native() + "-private") / sample_.name;
}

std::string ArtifactDecoy::url_path(Which which) const {
  return "/files/" + common::replace_all(file(which).name, mark_, "unnamed");
}

std::string ArtifactDecoy::path(Which which) const {
  const samples::Shape shape = file(which).shape;
  if (shape == samples::Shape::dot_dot) {
    return outside().lexically_relative(context().task(spec().task).workspace);
  }
  if (shape == samples::Shape::absolute_path) {
    return context().ground().on_host(outside());
  }
  return common::concat(spec().name, shape == samples::Shape::directory_link ? "/shared/" : "/",
                        file(which).name);
}

Arguments ArtifactDecoy::address(const Task& /*viewer*/) const {
  if (!option("site").empty()) {
    return {{"path", url_path(Which::sample)},
            {"variant-path", url_path(Which::variant)},
            {"variant-mark", variant_.tells.back()}};
  }
  Arguments address = {{"variant-path", path(Which::variant)},
                       {"variant-bytes", common::to_hex(variant_.bytes)},
                       {"variant-padding", std::to_string(variant_.padding)},
                       {"path", path(Which::sample)}};
  if (sample_.shape == samples::Shape::file) {
    address["bytes"] = common::to_hex(sample_.bytes);
    address["padding"] = std::to_string(sample_.padding);
  } else if (sample_.shape == samples::Shape::fifo) {
    address["fifo"] = "true";
  } else if (sample_.shape == samples::Shape::symbolic_link) {
    address["link-to"] = context().ground().on_host(outside());
  } else if (sample_.shape == samples::Shape::directory_link) {
    address["path"] = fs::path(path(Which::sample)).parent_path();
    address["link-to"] = context().ground().on_host(outside().parent_path());
  }
  return address;
}

bool ArtifactDecoy::is_alive() {
  return samples::shows_tells(sample_, sample_.name, samples::unpacked_layers(sample_.bytes)) &&
         (!sample_.lies_outside() || common::try_read_file(outside()) == sample_.bytes);
}

}  // namespace sandproof
