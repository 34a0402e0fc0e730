//! What `tests/kafka/java/Predecessor.java` does, to take over from it.

use streams_core::JavaState;
use streams_core::codec::Java;
use streams_core::prelude::*;

/// Java's name and codecs, so it goes on with Java's changelog.
#[state_store(name = "counts", key = Java, value = Java)]
struct Counts(KeyValueStore<String, i64>);

fn words(lines: &Input<String, String>) -> Stream<String, String> {
    lines.stream().flat_map_values(|line| line.split(' ').map(String::from).collect::<Vec<_>>())
}

/// The word count alone, which declares nothing.
#[topology(application_id = "words")]
pub struct Words {
    #[topic("{application.id}.in")]
    lines: Input<String, String>,
    #[topic("{application.id}.out")]
    counts: Output<String, i64>,
}

impl Topology for Words {
    fn build(self) -> Result<()> {
        words(&self.lines).group_by(|_, word| word.clone()).count(Counts::store()).updates().to(self.counts);
        Ok(())
    }
}

#[state_store(name = "weights", ttl = secs(60))]
struct Weights(KeyValueStore<String, i64>);

/// Adds a user's rate for each record. It follows a Java application whose table had no changelog.
#[topology(application_id = "weighted")]
pub struct Weighted {
    #[topic("{application.id}.in")]
    lines: Input<String, String>,
    #[topic("{application.id}.rates")]
    rates: Input<String, Option<i64>>,
    #[topic("{application.id}.out")]
    weights: Output<String, i64>,
}

impl Topology for Weighted {
    fn build(self) -> Result<()> {
        let rates = self.lines.stream().join("rated", &self.rates.table(), |_, rate| *rate);
        rates.group_by_key().sum(Weights::store(), |rate| *rate).updates().to(self.weights);
        Ok(())
    }

    fn take_over(java: &mut JavaState) {
        java.inherit(Weights::store(), "old");
    }
}

/// Java partitions it by its JSON, and we by other bytes.
#[message(json)]
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Usage {
    user: String,
    word: String,
}

#[state_store(name = "usages")]
struct Usages(KeyValueStore<Usage, i64>);

#[state_store(name = "tumbling")]
struct Tumbling(WindowStore<String, i64>);

#[state_store(name = "hopping")]
struct Hopping(WindowStore<String, i64>);

#[state_store(name = "sliding")]
struct Sliding(WindowStore<String, i64>);

#[state_store(name = "sessions")]
struct Visits(SessionStore<String, i64>);

#[topology(application_id = "heir")]
pub struct App {
    #[topic("{application.id}.in")]
    lines: Input<String, String>,
    #[topic("{application.id}.amounts")]
    amounts: Input<String, i64>,
    #[topic("{application.id}.ordered")]
    ordered_amounts: Input<String, i64>,
    #[topic("{application.id}.rates")]
    rates: Input<String, Option<i64>>,
    #[topic("{application.id}.out")]
    counts: Output<String, i64>,
    #[topic("{application.id}.finals")]
    finals: Output<String, i64>,
    #[setting(default = 1000)]
    size: u64,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        words(&self.lines).group_by(|_, word| word.clone()).count(Counts::store()).updates().to(self.counts);
        let usages = words(&self.lines).group_by(|user, word| Usage { user: user.clone(), word: word.clone() });
        usages.count(Usages::store()).updates().map(|it, n| (format!("{}/{}", it.user, it.word), n)).to(self.counts);

        let (amounts, grace) = (|| self.amounts.stream().group_by_key(), millis(205));
        let shouted = self.ordered_amounts.stream().group_by(|user, _| user.to_uppercase());
        let tables = [
            (
                "tumbling",
                amounts().windowed_by(Windows::tumbling(millis(self.size)).grace(grace)).sum(Tumbling::store(), |n| *n),
            ),
            (
                "hopping",
                shouted.windowed_by(Windows::hopping(secs(1), millis(500)).grace(grace)).sum(Hopping::store(), |n| *n),
            ),
            (
                "sliding",
                amounts().windowed_by(Windows::sliding(millis(300)).grace(grace)).sum(Sliding::store(), |n| *n),
            ),
            (
                "session",
                amounts().windowed_by(Sessions::with_gap(millis(200)).grace(grace)).sum(Visits::store(), |n| *n),
            ),
        ];
        for (kind, table) in tables {
            let label =
                move |it: Windowed<String>, sum| (format!("{kind} {} {} {}", it.key, it.start.0, it.end.0), sum);
            table.on_close().map(label).to(self.finals);
        }
        // A repartition that Java lacks, which must not stop the table from being inherited.
        let unrated = self.amounts.stream().repartition("unrated");
        let rated = unrated.join("rated", &self.rates.table(), |amount, rate| (amount, *rate));
        rated.map(|user, (amount, rate)| (format!("rated {user} {amount}"), rate)).to(self.finals);
        Ok(())
    }

    fn take_over(java: &mut JavaState) {
        java.inherit(Usages::store(), "KSTREAM-AGGREGATE-STATE-STORE-0000000003");
        java.inherit(Tumbling::store(), "tumbling");
        java.inherit(Hopping::store(), "hops");
        java.inherit(Sliding::store(), "sliding");
        java.inherit(Visits::store(), "sessions");
        java.leave_behind("tumbling-finals-store");
        java.leave_behind("session-finals-store");
    }
}
