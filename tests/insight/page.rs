//! `pgas-run --report`: the page that is made of a saved profile.

use std::fs;

use serde_json::{Value, json};

use crate::Folder;
use crate::common::{repository, run};

/// The page's elements, as a browser has built them.
fn in_browser(folder: &Folder, page: &str) -> String {
    let mut browser = folder.isolated("chromium");
    // Its sandbox cannot start in the namespace, where the user is root. The namespace has no network.
    browser.args(["--headless", "--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run"]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--disable-sync"]);
    browser
        .args(["--user-data-dir=browser", "--dump-dom"])
        .arg(folder.path(page))
        .env("HOME", folder.0.path());
    run(&browser).success().unwrap()
}

/// A profile that the first release saved. It must never change.
fn version_1() -> Value {
    serde_json::from_slice(&fs::read(repository().join("tests/insight/version-1.json")).unwrap()).unwrap()
}

fn report(folder: &Folder, profile: &Value, options: &[&str]) -> crate::common::Outcome {
    fs::write(folder.path("saved.json"), profile.to_string()).unwrap();
    run(folder.pgas_run(&["--report", "saved.json"]).args(options))
}

#[test]
fn a_browser_shows_source_and_names_as_text() {
    let folder = Folder::with("ring.c", &["-O2", "-o", "<img src=x>"]);
    run(&folder.pgas_run(&["-n", "2", "--simulate-nodes", "2", "--profile", "./<img src=x>"]))
        .success()
        .unwrap();
    fs::remove_file(folder.path("ring.c")).unwrap();
    run(&folder.pgas_run(&["--report"])).success().unwrap();
    let page = in_browser(&folder, "pgas-profile.html");
    for part in [
        "<title>./&lt;img src=x&gt; on 2 locales, 2 nodes",
        r#"// &lt;/script&gt;&lt;script&gt;document.title = "run"&lt;/script&gt; &amp;amp; &lt;!--</td><td>20</td><td>20</td><td>160</td>"#,
        r##"<a href="#line0">ring.c:8</a>"##,
        r#"title="0 to 1: 10""#,
        r#"title="1 to 0: 80""#,
        r#"title="waiting for data: "#,
        "pgas_barrier();",
    ] {
        assert!(page.contains(part), "no {part} in {page}");
    }
    assert!(
        ["<script", "<img", "<link", "http:", "https:", "url("].iter().all(|part| !page.contains(part)),
        "{page}"
    );
}

#[test]
fn version_1_is_still_read() {
    let folder = Folder::new();
    report(&folder, &version_1(), &["-o", "old.html"]).success().unwrap();
    let page = fs::read_to_string(folder.path("old.html")).unwrap();
    assert!(
        ["ring.c:8", "<td>20<td>20<td>160", "0 to 1: 10", "usleep"].iter().all(|part| page.contains(part)),
        "{page}"
    );
}

#[test]
fn a_missing_source_is_found_in_a_given_folder() {
    let (folder, mut profile) = (Folder::new(), version_1());
    profile["sources"] = json!({});
    profile["lines"][0]["file"] = json!("../build/ring.c");
    profile["lines"][0]["line"] = json!(2);
    assert!(report(&folder, &profile, &[]).stderr.contains("--source-dir"));

    fs::create_dir(folder.path("my src")).unwrap();
    fs::write(folder.path("my src/ring.c"), b"\xef\xbb\xbffirst\r\nsecond \xe9\r\n").unwrap();
    report(&folder, &profile, &["--source-dir", "my src"]).success().unwrap();
    let page = fs::read_to_string(folder.path("saved.html")).unwrap();
    assert!(page.contains(">first<") && page.contains(">second \u{fffd}<td>20"), "{page}");
}

#[test]
fn a_large_job_gives_a_page_that_grows_with_its_locales_alone() {
    let (folder, mut profile) = (Folder::new(), version_1());
    profile["locales"] = json!(vec![profile["locales"][0].clone(); 4096]);
    report(&folder, &profile, &[]).success().unwrap();
    let page = fs::read_to_string(folder.path("saved.html")).unwrap();
    assert!(page.len() < 3 << 20 && page.contains("0-63 to 0-63: 20"));
}

#[test]
fn a_bad_profile_is_refused_with_the_cause() {
    let folder = Folder::new();
    for (field, value, cause) in [
        ("version", json!(2), "it has version 2"),
        ("format", json!("other"), "its format is"),
        ("locales", json!([]), "no locales"),
        ("lines", json!(7), "expected a sequence"),
        ("traffic", json!([{"from": 0, "to": 9, "messages": 1, "bytes": 1}]), "beyond its 2"),
    ] {
        let mut profile = version_1();
        profile[field] = value;
        let error = report(&folder, &profile, &[]).failure().unwrap();
        assert!(error.contains("saved.json") && error.contains(cause), "{error}");
        assert!(!folder.path("saved.html").exists());
    }
    let error = report(&folder, &version_1(), &["-o", "./saved.json"]).failure().unwrap();
    assert!(error.contains("would replace the profile"), "{error}");
}
