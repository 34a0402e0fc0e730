//! Turns each page into a module of its Rust blocks.
//!
//! A block sees the prelude and the page's earlier blocks, whose names it may reuse. A block that is only a fragment
//! follows an HTML comment with the code around it, in which `...` marks its place.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

fn main() -> io::Result<()> {
    let mut pages = vec![PathBuf::from("../../README.md")];
    for entry in fs::read_dir("../../docs")? {
        pages.push(entry?.path());
    }
    let mut code = String::new();
    for page in pages.iter().filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        let name = page.file_stem().expect("a page has a name").to_string_lossy().to_lowercase().replace('-', "_");
        let blocks = blocks(&fs::read_to_string(page)?);
        let nested =
            blocks.iter().rfold(String::new(), |later, block| format!("mod next {{ use super::*;\n{block}{later}}}\n"));
        code +=
            &format!("#[allow(clippy::module_inception)] mod r#{name} {{ use streams_core::prelude::*;\n{nested}}}\n");
    }
    println!("cargo::rerun-if-changed=../../README.md\ncargo::rerun-if-changed=../../docs");
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("pages.rs"), code)
}

fn blocks(page: &str) -> Vec<String> {
    let (mut blocks, mut around) = (Vec::new(), String::new());
    let mut events = Parser::new(page);
    while let Some(event) = events.next() {
        match event {
            Event::Html(line) => around += &line.replace("<!--", "").replace("-->", ""),
            Event::End(TagEnd::HtmlBlock) => {}
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) if language.starts_with("rust") => {
                let lines = events.by_ref().map_while(|it| if let Event::Text(text) = it { Some(text) } else { None });
                let block: String = lines.map(|text| text.into_string()).collect();
                let (before, after) = around.split_once("...").unwrap_or((&around, ""));
                blocks.push(format!("{before}\n{block}{after}\n"));
                around.clear();
            }
            _ => around.clear(),
        }
    }
    blocks
}
