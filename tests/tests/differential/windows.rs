//! Kafka Streams' driver has one partition, so these regroup their input: all keys then share one watermark.

use std::fmt::Display;

use fastrand::Rng;
use streams_core::prelude::*;
use streams_core::{Either, Emit, Grouped, WindowResult};

use crate::history::Topic::{A, B};
use crate::history::{self, History, Message, Topic, group, serial};
use crate::ours::{Build, Results, Source, present};
use crate::scenario::Scenario;

/// No record is further out of order than this.
const DISORDER: u64 = 80;

pub fn scenarios() -> Vec<Scenario> {
    let exact =
        |name, topics, build: Build| Scenario { generate: without_nulls, ..Scenario::stream(name, topics, build) };
    let converging = |name, topics, build| Scenario { converges: true, ..exact(name, topics, build) };
    let sessions = |name, topics, build| Scenario { overlook: redundant_tombstones, ..converging(name, topics, build) };
    // Kafka Streams gives up on unmatched records before it joins the record whose time ends their wait.
    let order: fn(&mut Vec<Message>) = |results| results.sort_by_key(|it| (it.timestamp, it.value.clone()));
    let join = |name, build| Scenario { generate: sparse, overlook: order, ..exact(name, &[A, B], build) };
    // Kafka Streams has no `results`. Its updates and final results are not dated with a watermark.
    let undated: fn(&mut Vec<Message>) = |results| results.iter_mut().for_each(|it| it.timestamp = 0);
    let results = exact("Timed.results", &[A], |inputs| {
        let counts = groups(&inputs.a).windowed_by(Windows::tumbling(millis(50)).grace(millis(20))).count("w");
        let on_time = counts.results(Emit::OpenAndClosed).filter(|_, it| !matches!(it, WindowResult::Restatement(_)));
        text(on_time.map_values(|result| format!("{result:?}")))
    });
    vec![
        Scenario { overlook: undated, ..results },
        exact("Timed.tumblingWithLateRecords", &[A], |inputs| {
            text(groups(&inputs.a).windowed_by(Windows::tumbling(millis(50)).grace(millis(20))).count("w").updates())
        }),
        exact("Timed.tumblingOnClose", &[A], |inputs| {
            let windows = groups(&inputs.a).windowed_by(Windows::tumbling(millis(50)).grace(millis(20)));
            text(windows.reduce("w", |all, value| all + " " + &value).on_close())
        }),
        exact("Timed.hoppingWithLateRecords", &[A], |inputs| {
            let windows = groups(&inputs.a).windowed_by(Windows::hopping(millis(70), millis(30)).grace(millis(0)));
            text(windows.aggregate("w", || "<".to_owned(), |all, value| all.push_str(&value)).updates())
        }),
        converging("Timed.hopping", &[A], |inputs| {
            text(groups(&inputs.a).windowed_by(hopping()).sum("w", |it| serial(it)).updates())
        }),
        converging("Timed.hoppingOnClose", &[A], |inputs| {
            text(groups(&inputs.a).windowed_by(hopping()).sum("w", |it| serial(it)).on_close())
        }),
        converging("Timed.sliding", &[A], |inputs| {
            text(groups(&inputs.a).windowed_by(sliding()).sum("w", |it| serial(it)).updates())
        }),
        exact("Timed.slidingOnClose", &[A], |inputs| {
            text(groups(&inputs.a).windowed_by(sliding()).reduce("w", |all, value| all + " " + &value).on_close())
        }),
        converging("Timed.custom", &[A], |inputs| {
            let short_then_long = Windows::custom(|Timestamp(time)| {
                let (hundred, middle) = (time / 100 * 100, time / 100 * 100 + 30);
                let (start, end) = if time < middle { (hundred, middle) } else { (middle, hundred + 100) };
                Some(Timestamp(start)..Timestamp(end))
            });
            text(groups(&inputs.a).windowed_by(short_then_long.grace(millis(DISORDER))).count("w").updates())
        }),
        sessions("Timed.sessions", &[A], |inputs| {
            let counts = groups(&inputs.a).windowed_by(gaps()).count("w").to_stream();
            counts.map(|window, count| (name(window), count.map(|count| count.to_string())))
        }),
        exact("Timed.sessionsOnClose", &[A], |inputs| {
            let (add, merge) =
                (|all: &mut String, it: String| all.push_str(&it), |all: &mut String, it: String| all.push_str(&it));
            text(groups(&inputs.a).windowed_by(gaps()).aggregate("w", String::new, add, merge).on_close())
        }),
        converging("Timed.cogroup", &[A, B], |inputs| {
            let both = groups(&inputs.a).cogroup(present(&inputs.b).group_by_key()).windowed_by(hopping());
            let signed = |value: &Either<String, String>| match value {
                Either::Left(value) => serial(value),
                Either::Right(value) => -serial(value),
            };
            text(both.sum("w", signed).updates())
        }),
        exact("Timed.suppress", &[A], |inputs| {
            groups(&inputs.a)
                .count("counts")
                .suppress("thin", millis(50))
                .map_values(|count| count.map(|it| it.to_string()))
        }),
        join("Timed.innerJoin", |inputs| {
            let pair = |left: &String, right: &String| Some(format!("{left} {right}"));
            moved(&inputs.a, "a").join_within("j", moved(&inputs.b, "b"), around(10, 40), pair)
        }),
        join("Timed.leftJoin", |inputs| {
            moved(&inputs.a, "a").left_join_within("j", moved(&inputs.b, "b"), around(120, 80), |a, b| pair(Some(a), b))
        }),
        join("Timed.outerJoin", |inputs| {
            moved(&inputs.a, "a").outer_join_within("j", moved(&inputs.b, "b"), around(80, 120), pair)
        }),
    ]
}

fn groups(topic: &Source) -> Grouped<String, String> {
    present(topic).group_by(|_, value| group(value))
}

fn moved(topic: &Source, name: &str) -> Stream<String, String> {
    present(topic).repartition(name)
}

fn hopping() -> Windows {
    Windows::hopping(millis(70), millis(30)).grace(millis(DISORDER))
}

fn sliding() -> Windows {
    Windows::sliding(millis(40)).grace(millis(DISORDER))
}

fn gaps() -> Sessions {
    Sessions::with_gap(millis(20)).grace(millis(DISORDER))
}

fn around(before: u64, after: u64) -> JoinWindow {
    JoinWindow::around(millis(before), millis(after)).grace(millis(DISORDER))
}

fn pair(left: Option<&String>, right: Option<&String>) -> Option<String> {
    Some([left, right].map(|side| side.map_or("null", String::as_str)).join(" "))
}

/// As Java prints it.
fn name(Windowed { key, start, end }: Windowed<String>) -> String {
    format!("[{key}@{}/{}]", start.0, end.0)
}

fn text<A: Display + 'static>(results: Stream<Windowed<String>, A>) -> Results {
    results.map(|window, value| (name(window), Some(value.to_string())))
}

/// Here a record moves the watermark even if a filter drops it.
fn without_nulls(random: &mut Rng, topics: &[Topic]) -> History {
    let mut history = history::random(random, topics);
    history.retain(|(_, message)| message.value.is_some());
    // The two close some windows a few milliseconds apart, which must not decide what the history's end leaves open.
    let last = history[history.len() - 1].1.clone();
    history.push((topics[0], Message { timestamp: last.timestamp + 1000, ..last }));
    history
}

/// With enough keys that some records find no partner.
fn sparse(random: &mut Rng, topics: &[Topic]) -> History {
    let mut history = without_nulls(random, topics);
    history.iter_mut().for_each(|(_, message)| message.key = format!("k{}", random.u32(..12)));
    history
}

/// Kafka Streams deletes a session before each update that leaves its bounds as they were.
fn redundant_tombstones(results: &mut Vec<Message>) {
    let ends_deleted = results.last().filter(|last| last.value.is_none()).cloned();
    results.retain(|result| result.value.is_some());
    results.extend(ends_deleted.map(|tombstone| Message { timestamp: 0, ..tombstone }));
}
