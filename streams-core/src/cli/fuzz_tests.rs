//! The files of `local`, damaged, and past their limits.

use std::io::Write;

use super::inputs::Content;
use super::interrupt::Interrupt;
use super::lines::Lines;
use crate::codec::notation;
use crate::prelude::*;

#[topology(application_id = "app")]
struct App {
    #[topic("text")]
    text: Input<Windowed<String>, String>,
    #[topic("numbers")]
    numbers: Input<Vec<u8>, Option<i64>>,
    #[topic("json", value = Json)]
    json: Input<Option<bool>, serde_json::Value>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        self.text.stream().for_each(|_, _| {});
        self.numbers.stream().for_each(|_, _| {});
        self.json.stream().for_each(|_, _| {});
        Ok(())
    }
}

const RECORDS: &[&str] = &[
    r#"{"topic":"text","key":{"key":"é\n","start":1,"end":2},"value":"\ud83d\ude00","timestamp":1000}"#,
    r#"{"topic":"numbers","key":"AP8=","value":-42,"partition":0}"#,
    r#"{"topic":"json","key":true,"value":{"list":[[1.5],null]}}"#,
];

fn lines_of(bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(bytes)?;
    let (mut lines, mut line, mut all) = (Lines::open(file.path(), &Interrupt::default())?, Vec::new(), Vec::new());
    while lines.read(&mut line, || Ok(true))? {
        all.push(line.clone());
    }
    Ok(all)
}

#[test]
fn fuzz_a_record_can_be_printed_or_is_refused_in_few_words() -> Result<()> {
    let blueprint = crate::app::build::<App>(Config::default(), |_| {})?;
    let content = Content::Records(&blueprint.shape);
    RECORDS.iter().try_for_each(|line| content.parse(line.as_bytes()).map(drop))?;
    streams_fuzz::bytes(RECORDS, |line| match content.parse(line) {
        Ok(record) => {
            let topic = blueprint.shape.topics.iter().find(|topic| topic.name == record.topic).unwrap();
            for (part, encoding) in [(record.key, topic.key), (record.value, topic.value)] {
                let mut json = Vec::new();
                notation::to_json(encoding.notation, part.as_deref(), &mut json).unwrap();
                serde_json::from_slice::<serde::de::IgnoredAny>(&json).unwrap();
                assert!(!json.contains(&b'\n'));
            }
        }
        Err(error) => assert!(error.to_string().chars().count() < 500, "{:.600}", error.to_string()),
    });
    Ok(())
}

#[test]
fn fuzz_a_file_in_any_encoding_gives_lines_that_are_not_blank() {
    let text = format!("\u{feff}{}\r\n\n", RECORDS.join("\r\n"));
    let wide: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(lines_of(&wide).unwrap(), Vec::from_iter(RECORDS.iter().map(|line| line.as_bytes())));
    streams_fuzz::bytes(&[text.as_bytes(), &wide], |bytes| {
        assert!(lines_of(bytes).unwrap().iter().all(|line| !line.trim_ascii().is_empty() && !line.contains(&b'\n')));
    });
}

#[test]
fn a_line_past_the_limit_is_refused_by_its_number() {
    let error = lines_of(&[b"first\n", &vec![b'x'; 64 << 20][..]].concat()).unwrap_err().to_string();
    assert!(error.ends_with("line 2: it is longer than 64 MiB; put one record on a line"), "{error}");
}
