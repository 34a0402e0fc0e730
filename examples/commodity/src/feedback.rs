//! Finds good and bad words in feedback, and counts them by location and by word.

use streams_core::prelude::*;

#[message(json)]
#[derive(Clone, Debug)]
pub struct Feedback {
    pub location: String,
    pub feedback: String,
    pub rating: i32,
}

#[derive(Clone, Copy)]
pub struct Mood {
    name: &'static str,
    words: &'static [&'static str],
}

impl Mood {
    pub const GOOD: Self = Self { name: "good", words: &["happy", "good", "helpful"] };
    pub const BAD: Self = Self { name: "bad", words: &["angry", "sad", "bad"] };

    /// Each once, in the order of the text.
    fn words_in(self, text: &str) -> Vec<String> {
        let mut found = Vec::new();
        for word in text.split(|sign: char| !sign.is_ascii_alphabetic()).map(str::to_ascii_lowercase) {
            if self.words.contains(&word.as_str()) && !found.contains(&word) {
                found.push(word);
            }
        }
        found
    }
}

pub fn count_words(
    by_location: Stream<String, Feedback>,
    mood: Mood,
    found: Output<String, String>,
    [per_location, per_word]: [Output<String, i64>; 2],
) {
    let words = by_location.flat_map_values(move |message| mood.words_in(&message.feedback));
    words.clone().to(found);
    words.clone().group_by_key().count(&*format!("{}-by-location", mood.name)).updates().to(per_location);
    words.group_by(|_, word| word.clone()).count(&*format!("{}-by-word", mood.name)).updates().to(per_word);
}
