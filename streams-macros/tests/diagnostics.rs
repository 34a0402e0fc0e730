//! Pins what the compiler says of each mistake. After a deliberate change, run this with `TRYBUILD=overwrite`.

use std::fs;

#[test]
fn mistakes_give_the_pinned_messages() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

/// Keeps an overwrite from pinning a cascade.
#[test]
fn one_mistake_gives_one_error() -> std::io::Result<()> {
    for entry in fs::read_dir("tests/ui")? {
        let case = entry?.path();
        if case.extension().is_some_and(|extension| extension == "rs") {
            let said = fs::read_to_string(case.with_extension("stderr"))?;
            let messages = said.lines().filter(|line| line.starts_with("error") || line.starts_with("warning"));
            let mistakes = match case.file_stem().and_then(|name| name.to_str()) {
                Some("several_mistakes_at_once") => 3,
                // No macro runs here, and the compiler repeats our message for each use of `Self` in the `impl`.
                Some("processor_without_attribute") => 3,
                _ => 1,
            };
            assert_eq!(messages.count(), mistakes, "{}:\n{said}", case.display());
        }
    }
    Ok(())
}
