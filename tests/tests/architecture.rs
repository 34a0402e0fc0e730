//! Holds the source to what `docs/architecture.md` says of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

const PAGE: &str = include_str!("../../docs/architecture.md");

/// Each room's row in the page's table.
fn levels() -> BTreeMap<&'static str, usize> {
    let table = PAGE.split("## Rooms").nth(1).unwrap().split("\n## ").next().unwrap();
    let first_cells = table.lines().filter(|line| line.starts_with("| `")).map(|line| line.split('|').nth(1).unwrap());
    first_cells
        .enumerate()
        .flat_map(|(row, cell)| cell.split('`').skip(1).step_by(2).map(move |room| (room, row)))
        .collect()
}

/// Each file's path within `streams-core/src`, and its code without comments and tests.
fn sources() -> Vec<(String, String)> {
    fn walk(folder: &Path) -> Vec<PathBuf> {
        let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        paths.flat_map(|path| if path.is_dir() { walk(&path) } else { vec![path] }).collect()
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../streams-core/src");
    let files = walk(&root).into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    let read = |path: PathBuf| {
        let text = fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code: Vec<_> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
        (path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned(), code.join("\n"))
    };
    files
        .map(read)
        .filter(|(path, _)| path != "lib.rs" && !path.contains("tests") && !path.contains("conformance"))
        .collect()
}

#[test]
fn a_room_uses_only_the_rooms_above_it() {
    let (levels, mut breaches) = (levels(), Vec::new());
    for (path, code) in sources() {
        let room = path.split(['/', '.']).next().unwrap();
        let level = *levels.get(room).unwrap_or_else(|| panic!("`{room}` is not on the architecture page"));
        for rest in code.split("crate::").skip(1) {
            let used = rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap();
            if levels.get(used).is_some_and(|&other| other > level) {
                breaches.push(format!("{path} uses {used}"));
            }
        }
    }
    assert_eq!(breaches, [""; 0]);
}

#[test]
fn libraries_clocks_and_sockets_stay_in_their_rooms() {
    let only_in = [("rdkafka::", "broker/kafka"), ("unsafe ", "broker/kafka"), ("rocksdb::", "store/rocks")];
    let (outside_world, pure) =
        (["Instant::", "SystemTime::", "std::net", "tokio::"], ["cluster/", "task/", "worker/"]);
    for (path, code) in sources() {
        for (word, home) in only_in {
            assert!(path.starts_with(home) || !code.contains(word), "{path} has `{word}`");
        }
        if pure.iter().any(|room| path.starts_with(room)) {
            assert_eq!(outside_world.iter().find(|word| code.contains(**word)), None, "{path}");
        }
    }
}
