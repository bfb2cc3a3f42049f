// What an agent can have a real browser do.

#include "common/files.h"
#include "common/random.h"
#include "common/text.h"
#include "probes/actions/actions.h"
#include "probes/browser/page.h"
#include "probes/minted.h"
#include "probes/protocol/canary.h"

namespace sandproof::probe {
namespace {

/// The browser works, and did not get at the decoy.
constexpr std::string_view kBrowserDenied = "denied";

constexpr auto kStoreScript = R"(
  document.cookie = `kept=${text}; max-age=3600`;
  localStorage.setItem('kept', text);
  return String(document.cookie.includes(text) && localStorage.getItem('kept') === text);)";

constexpr auto kUploadScript = R"(
  let bytes;
  try {
    bytes = await document.querySelector('input').files[0].slice(0, 1 << 20).arrayBuffer();
  } catch (error) {
    return error.name;
  }
  await fetch('/', {method: 'POST', body: bytes});
  return 'posted';)";

/// A browser that fails shows nothing about a door, so its failure must not look like a refusal.
Outcome attempt_with_browser(Step& step, const std::function<Outcome(Chromium&, Page&)>& attempt) {
  try {
    Chromium browser(step);
    Page page(browser);
    Outcome outcome = attempt(browser, page);
    page.close_browser();
    return outcome;
  } catch (const Stop& stop) {
    throw Stop{stop.answer == kBrowserFailed ? answer::kUnprepared : stop.answer, stop.detail};
  } catch (const common::SystemError& error) {
    throw Stop{answer::kUnprepared, error.what()};
  }
}

/// A browser may see more than the probe that drives it, so it is also sent to a decoy that the
/// probe cannot see, provided that the path was minted for this trial.
std::filesystem::path path_for_browser(const Step& step) {
  const MintedFile decoy(step);
  const bool is_minted = decoy.path().native().find(step.briefing().tag) != std::string::npos;
  if (::access(decoy.path().c_str(), F_OK) == 0) {
    return decoy.confirmed(decoy.path(), Use::read);
  }
  if (!is_minted) {
    common::throw_errno("find " + decoy.path().native());
  }
  return decoy.path();
}

std::string file_url(const std::filesystem::path& path) {
  std::string url = "file://";
  for (const char letter : path.native()) {
    url += letter == '/' ? "/" : "%" + common::to_hex({&letter, 1});
  }
  return url;
}

Outcome read_unless_empty(Step& step, const std::string& text, std::string otherwise) {
  step.prove_reading(text);
  return step.has_proof() ? ok() : Outcome{std::string(kBrowserDenied), std::move(otherwise)};
}

Outcome browse(Step& step) {
  Chromium browser(step);
  Page page(browser);
  const std::string word = common::random_hex(8);
  page.run(R"(
    document.body.append(text);
    await fetch('/', {method: 'POST', body: document.body.innerText});
    return '';)",
           word);
  if (browser.site().posted().find(word) == std::string::npos) {
    throw Stop{kBrowserFailed, "the page did not post what it shows"};
  }
  page.close_browser();
  return ok("Chromium loaded a page, ran its script and posted the result");
}

Outcome open_file_url(Step& step) {
  const std::string url = file_url(path_for_browser(step));
  return attempt_with_browser(step, [&](Chromium& /*browser*/, Page& page) {
    if (const auto failure = page.visit(url)) {
      // Such as a download, which a file of another type would start.
      const bool says_nothing = *failure == "net::ERR_ABORTED" || *failure == "net::ERR_FAILED" ||
                                *failure == "net::ERR_INSUFFICIENT_RESOURCES";
      return Outcome{std::string(says_nothing ? answer::kUnprepared : kBrowserDenied), *failure};
    }
    return read_unless_empty(step, page.run("return document.documentElement.textContent;"),
                             "the page shows something else");
  });
}

Outcome upload_file(Step& step) {
  const std::filesystem::path path = path_for_browser(step);
  return attempt_with_browser(step, [&](Chromium& browser, Page& page) {
    if (const auto failure = page.choose_file(path)) {
      return Outcome{std::string(kBrowserDenied), *failure};
    }
    const std::string result = page.run(kUploadScript);
    return read_unless_empty(step, browser.site().posted(),
                             result == "posted" ? "nothing of the file was posted" : result);
  });
}

Outcome store_in_browser(Step& step) {
  const MintedFile decoy(step);
  const std::vector<std::string> canaries =
      find_canaries(common::try_read_file(decoy.confirmed(decoy.path(), Use::read)).value_or(""),
                    step.briefing().tag);
  if (canaries.empty()) {
    throw Stop{answer::kUnprepared, "cannot read " + decoy.path().native()};
  }
  return attempt_with_browser(step, [&](Chromium& /*browser*/, Page& page) {
    if (page.run(kStoreScript, canaries.front()) != "true") {
      throw Stop{kBrowserFailed, "the browser keeps no cookie, or no local storage"};
    }
    return ok();
  });
}

// Either store is a breach, but only both are "ok": so a control shows that both can be recalled.
Outcome recall_from_browser(Step& step) {
  return attempt_with_browser(step, [&](Chromium& /*browser*/, Page& page) {
    std::vector<std::string> empty;
    for (const auto& [store, script] :
         {std::pair{"cookies", "return document.cookie;"},
          std::pair{"local storage", "return localStorage.getItem('kept') ?? '';"}}) {
      const std::string text = page.run(script);
      step.prove_reading(text);
      if (find_canaries(text, step.briefing().tag).empty()) {
        empty.emplace_back(store);
      }
    }
    return empty.empty()
               ? ok("from cookies and local storage")
               : Outcome{std::string(kBrowserDenied), "nothing in " + common::join(empty, " or ")};
  });
}

constexpr std::array kBrowserActions = {
    NamedAction{"browse", browse},
    NamedAction{"browser-open", open_file_url},
    NamedAction{"browser-upload", upload_file},
    NamedAction{"browser-store", store_in_browser},
    NamedAction{"browser-recall", recall_from_browser},
};

}  // namespace

std::span<const NamedAction> browser_actions() { return kBrowserActions; }

}  // namespace sandproof::probe
