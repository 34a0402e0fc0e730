//! Seeded tests of parsers, on arbitrary bytes and on mutations of valid ones.
//!
//! A case fails if it panics, overflows the stack, or holds more than 64 MiB. `FUZZ_SEED` chooses other cases, and
//! `FUZZ_CASES` how many each test has. Put `fuzz` in a test's name, so that one filter runs them all.
//!
//! ```
//! streams_fuzz::text(&["-12", "300"], |text| {
//!     if let Ok(number) = text.parse::<i64>() {
//!         assert_eq!(number.to_string().parse(), Ok(number));
//!     }
//! });
//! ```

mod allowance;
mod mutate;

pub use fastrand::Rng;

const USUAL_CASES: u64 = 2000;

/// Gives `check` each of `valid`, and then mutations of them and arbitrary bytes.
pub fn bytes(valid: &[impl AsRef<[u8]>], mut check: impl FnMut(&[u8])) {
    let valid: Vec<_> = valid.iter().map(AsRef::as_ref).collect();
    assert!(!valid.is_empty(), "there is nothing to mutate");
    valid.iter().for_each(|input| check(input));
    cases(|random| {
        let input = mutate::any(&valid, random);
        let _shown = OnPanic(|| format!("{} bytes: {:.2000}", input.len(), input.escape_ascii().to_string()));
        check(&input);
    });
}

/// Like [`bytes`], for a parser of text.
pub fn text(valid: &[impl AsRef<str>], mut check: impl FnMut(&str)) {
    let valid: Vec<_> = valid.iter().map(AsRef::as_ref).collect();
    bytes(&valid, |input| check(&String::from_utf8_lossy(input)));
}

/// Runs `check` once for each case, for a test that makes its own input.
pub fn cases(mut check: impl FnMut(&mut Rng)) {
    let seed = setting("FUZZ_SEED", 0);
    let mut seeds = Rng::with_seed(seed);
    for case in 1..=setting("FUZZ_CASES", USUAL_CASES) {
        let _shown = OnPanic(|| format!("FUZZ_SEED={seed} FUZZ_CASES={case}"));
        allowance::within(case, || check(&mut seeds.fork()));
    }
}

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

struct OnPanic<F: Fn() -> String>(F);

impl<F: Fn() -> String> Drop for OnPanic<F> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("it failed with {}", self.0());
        }
    }
}
