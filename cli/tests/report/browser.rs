//! The page as Chromium draws it.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use thinkcap_test_support::{Lack, skip};

/// What `inspect.html` finds in the folder's `report.html`, or `None` where there is no Chromium.
pub fn inspect(folder: &Path) -> Option<Value> {
    std::fs::write(folder.join("inspect.html"), include_str!("inspect.html")).unwrap();
    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]);
    // SAFETY: `geteuid` takes nothing and cannot fail.
    let is_root = unsafe { libc::geteuid() } == 0;
    chromium.args(is_root.then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", folder.join("profile").display()));
    let output = chromium.arg(format!("file://{}", folder.join("inspect.html").display())).output();
    let output = output
        .inspect_err(|error| {
            skip(
                Lack::Browser,
                format_args!("Chromium did not start ({error}); run `make browser`"),
            )
        })
        .ok()?;
    let page = String::from_utf8_lossy(&output.stdout);
    let result = page.split_once("<pre id=\"result\">").and_then(|(_, rest)| rest.split_once('<'));
    let (encoded, _) =
        result.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    let (json, _) =
        url::form_urlencoded::parse(encoded.as_bytes()).next().expect("the inspection failed");
    Some(serde_json::from_str(&json).unwrap())
}
