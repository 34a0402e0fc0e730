//! Headless Chromium, driven through ChromeDriver.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Http, wait_for};

/// Closed when dropped.
pub struct Browser {
    driver: Child,
    http: Http,
    session: String,
    _profile: TempDir,
}

impl Browser {
    /// Opens a page.
    pub fn open(url: &str) -> Self {
        let driver = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn();
        let mut driver = driver.expect("install chromium and chromium-driver, or run tools/test");
        let mut said = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = said.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', ""))).unwrap();
        let (http, profile) = (Http::new(format!("127.0.0.1:{port}")), TempDir::new().unwrap());
        let folder = format!("--user-data-dir={}", profile.path().display());
        let mut arguments = vec!["--headless", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run", &folder];
        arguments.extend(["--disable-background-networking", "--disable-component-update", "--disable-sync"]);
        arguments.extend(["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]);
        // Chromium does not start as root with its sandbox.
        arguments.extend((profile.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
        let wishes = json!({"goog:chromeOptions": {"args": arguments}, "goog:loggingPrefs": {"browser": "WARNING"}});
        let mut browser = Self { driver, http, session: "/session".into(), _profile: profile };
        let session = browser.command("", &json!({"capabilities": {"alwaysMatch": wishes}}));
        browser.session = format!("/session/{}", session["sessionId"].as_str().unwrap());
        browser.command("/url", &json!({"url": url}));
        browser
    }

    /// The text of each element that a CSS selector finds.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let script = "return [...document.querySelectorAll(arguments[0])].map((it) => it.textContent)";
        serde_json::from_value(self.command("/execute/sync", &json!({"script": script, "args": [selector]}))).unwrap()
    }

    /// Waits until one of those elements has `text` in it.
    #[track_caller]
    pub fn await_text(&self, selector: &str, text: &str) {
        wait_for(&format!("{text:?} in {selector}"), || self.texts(selector).into_iter().find(|it| it.contains(text)));
    }

    /// Replaces what a field holds.
    pub fn type_into(&self, selector: &str, text: &str) {
        let element = self.element(selector);
        self.command(&format!("{element}/clear"), &json!({}));
        self.command(&format!("{element}/value"), &json!({"text": text}));
    }

    /// Clicks the first element that a selector finds.
    pub fn click(&self, selector: &str) {
        self.command(&format!("{}/click", self.element(selector)), &json!({}));
    }

    /// The console's warnings and errors, failed and refused loads among them.
    pub fn complaints(&self) -> Value {
        self.command("/se/log", &json!({"type": "browser"}))
    }

    fn element(&self, selector: &str) -> String {
        let found = self.command("/element", &json!({"using": "css selector", "value": selector}));
        format!("/element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    fn command(&self, path: &str, body: &Value) -> Value {
        let (status, answer) = self.http.send("POST", &format!("{}{path}", self.session), &body.to_string());
        assert_eq!(status, 200, "{path} {body} gave {answer}");
        serde_json::from_str::<Value>(&answer).unwrap()["value"].take()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.http.send("DELETE", &self.session, "");
        self.driver.kill().and_then(|()| self.driver.wait()).ok();
    }
}
