//! The pull-request ratio as a stranger builds it: in a package of its own, outside this checkout.

use std::fs;
use std::path::Path;
use std::process::Command;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[test]
fn a_package_can_depend_on_a_git_url() {
    // A repository of the files as they are now, committed or not.
    let repository = format!("{SCRATCH}/repository.git");
    run(Command::new("git").args(["init", "--quiet", "--bare", &repository]));
    let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
    for step in [&["add", "--all"][..], &["commit", "--quiet", "--allow-empty", "--no-verify", "--message=Snapshot"]] {
        let folders = ["--git-dir", &repository, "--work-tree", "."];
        run(Command::new("git").current_dir(ROOT).args(identity).args(folders).args(step));
    }
    counts_pull_requests("from-git", &format!("git = 'file://{repository}'"), "");
}

#[test]
fn a_package_can_depend_on_the_packaged_crates() {
    let crates = tempfile::tempdir().unwrap();
    let both = ["-p", "streams-macros", "-p", "streams-core", "--allow-dirty", "--no-verify", "--target-dir"];
    run(Command::new(env!("CARGO")).current_dir(ROOT).arg("package").args(both).arg(crates.path()));
    let [core, macros] = ["streams-core", "streams-macros"].map(|name| {
        run(Command::new("tar").current_dir(&crates).arg("xzf").arg(format!("package/{name}-{VERSION}.crate")));
        let folder = crates.path().join(format!("{name}-{VERSION}"));
        for file in ["LICENSE-MIT", "LICENSE-APACHE", "README.md"] {
            assert!(folder.join(file).is_file(), "{name} lacks {file}");
        }
        format!("path = '{}'", folder.display())
    });
    counts_pull_requests("from-crates", &core, &format!("[patch.crates-io]\nstreams-macros = {{ {macros} }}"));
}

fn counts_pull_requests(name: &str, source: &str, patches: &str) {
    let (package, example) = (tempfile::tempdir().unwrap(), Path::new(ROOT).join("examples/pr-ratio"));
    let manifest = format!(
        "package = {{ name = '{name}', edition = '2024' }}
        [dependencies]
        mimalloc = {{ version = '*', features = ['override'] }}
        streams-core = {{ {source}, default-features = false }}
        [profile.dev]
        debug = false
        {patches}"
    );
    fs::write(package.path().join("Cargo.toml"), manifest).unwrap();
    // With the same versions and the same target folder, libraries that are built already are not built again.
    run(Command::new("cp").arg("-R").arg(example.join("src")).arg(format!("{ROOT}/Cargo.lock")).arg(package.path()));
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(&package).args(["run", "--target-dir", &format!("{SCRATCH}/..")]);
    let results = run(cargo.args(["--", "local", "--input"]).arg(example.join("pull-requests.jsonl")));
    assert_eq!(results.lines().count(), 46);
    assert!(results.trim_end().ends_with(r#"{"open":29,"closed":17}}"#), "{results}");
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
