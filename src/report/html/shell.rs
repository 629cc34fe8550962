//! The page around the data: its markup, style and script, under a policy that allows those two and nothing else.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};

pub(super) struct Shell {
    markup: &'static str,
    styles: &'static [&'static str],
    /// These share one scope, and the last starts the page. `script/generated.d.ts` describes the data that they read.
    scripts: &'static [&'static str],
}

pub(super) const REPORT: Shell = Shell {
    markup: include_str!("report.html"),
    styles: &[include_str!("style/base.css"), include_str!("style/results.css"), include_str!("style/reader.css")],
    scripts: &[
        include_str!("script/dom.js"),
        include_str!("script/format.js"),
        include_str!("script/browser.js"),
        include_str!("script/data.js"),
        include_str!("script/route.js"),
        include_str!("script/links.js"),
        include_str!("script/charts.js"),
        include_str!("script/answer.js"),
        include_str!("script/leaderboard.js"),
        include_str!("script/people.js"),
        include_str!("script/breakdown.js"),
        include_str!("script/patient_side.js"),
        include_str!("script/run.js"),
        include_str!("script/method.js"),
        include_str!("script/results.js"),
        include_str!("script/verdict.js"),
        include_str!("script/conversation.js"),
        include_str!("script/reader.js"),
        include_str!("script/main.js"),
    ],
};

pub(super) const RATING: Shell = Shell {
    markup: include_str!("rating.html"),
    styles: &[include_str!("style/base.css"), include_str!("style/rating.css")],
    scripts: &[
        include_str!("script/dom.js"),
        include_str!("script/format.js"),
        include_str!("script/browser.js"),
        include_str!("rating/answers.js"),
        include_str!("rating/view.js"),
    ],
};

pub(super) const CLOSING: &str = "</div>\n</body>\n</html>\n";

impl Shell {
    /// Everything before the data.
    pub fn opening(&self) -> String {
        let (style, script) = (joined(self.styles), joined(self.scripts));
        let head = include_str!("head.html")
            .replace("@style-hash@", &hash(&style))
            .replace("@script-hash@", &hash(&script))
            .replace("@style@", &style)
            .replace("@script@", &script);
        head + self.markup
    }
}

/// A browser drops carriage returns before it checks the hash, and a Windows checkout may have them.
fn joined(files: &[&str]) -> String {
    files.join("\n").replace('\r', "")
}

fn hash(source: &str) -> String {
    format!("sha256-{}", BASE64_STANDARD.encode(digest(&SHA256, source.as_bytes())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_policy_names_the_script_and_style_that_the_page_holds() {
        let page = REPORT.opening();
        let between = |open: &str, close: &str| page.split_once(open).unwrap().1.split_once(close).unwrap().0;
        assert!(page.contains(&format!("script-src '{}'", hash(between("<script type=\"module\">", "</script>")))));
        assert!(page.contains(&format!("style-src '{}'", hash(between("<style>", "</style>")))));
    }
}
