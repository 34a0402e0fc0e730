//! Topics, and plain reads and writes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Wake;

use super::*;
use crate::record::Header;

on_both!(
    records_come_back_as_written,
    a_feed_is_drained_at_the_end_and_woken_by_news,
    a_reopened_feed_forgets_the_last_one,
    a_quiet_spell_loses_and_repeats_nothing,
    purged_and_future_offsets_are_out_of_range,
    a_full_queue_drops_nothing,
    the_size_limit_is_exact,
    topics_are_created_once_and_described,
    a_missing_topic_is_named,
    clients_can_be_made_and_dropped_many_times,
);

fn records_come_back_as_written(rig: Rig) {
    let partition = rig.topic("in", 1, &[]);
    let header = |name: &str, value: Option<&[u8]>| Header { name: name.to_owned(), value: value.map(<[u8]>::to_vec) };
    let headers = [header("é", Some(b"\xff")), header("é", Some(b"")), header("", None)].into_iter().collect();
    let written: [RawRecord; 4] = [
        Record { headers, ..record("with headers") },
        Record::new(None, Some(b""), Timestamp(7)),
        Record::new(Some(b""), None, Timestamp(5)),
        Record::new(None, None, Timestamp(-1)),
    ];
    let mut writer = rig.broker.writer(None).unwrap();
    let to = writer.open(&partition.topic).unwrap();
    written.iter().for_each(|record| writer.send(to, 0, record).unwrap());
    writer.flush().unwrap();

    let mut feed = rig.feed(&partition, 0);
    for expected in (0..).zip(written) {
        rig.until("a record", || feed.next().unwrap().map(|read| assert_eq!(read, expected)));
    }
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::SeqCst);
    }
}

fn a_feed_is_drained_at_the_end_and_woken_by_news(rig: Rig) {
    let partition = rig.topic("in", 1, &[]);
    let woken = Arc::new(Flag::default());
    let mut feed = rig.broker.fetcher(1, woken.clone().into()).unwrap().open(&partition, 0).unwrap();
    rig.until("the empty feed to drain", || (feed.next().unwrap().is_none() && feed.is_drained()).then_some(()));

    woken.0.store(false, Ordering::SeqCst);
    rig.produce(&partition, &["a", "b"]);
    rig.until("the waker", || woken.0.load(Ordering::SeqCst).then_some(()));
    rig.until("a record", || feed.next().unwrap().map(drop));
    assert!(!feed.is_drained());
    assert_eq!(rig.read_to(&mut *feed, 2), ["b"]);
    assert!(feed.is_drained());
}

fn a_reopened_feed_forgets_the_last_one(rig: Rig) {
    let partition = rig.topic("in", 1, &[]);
    rig.produce(&partition, &["a", "b", "c"]);
    let mut fetcher = rig.broker.fetcher(1, Waker::noop().clone()).unwrap();
    for round in 0..20 {
        let from = round % 3;
        let mut feed = fetcher.open(&partition, from).unwrap();
        if round % 2 == 0 {
            assert_eq!(rig.read_to(&mut *feed, 3), ["a", "b", "c"][from as usize..]);
        } else {
            assert_eq!(rig.until("a record", || feed.next().unwrap().map(|(offset, _)| offset)), from);
        }
    }
}

/// On Kafka, the feed changes consumer when it has been quiet, and again when the burst puts it behind.
fn a_quiet_spell_loses_and_repeats_nothing(rig: Rig) {
    let partition = rig.topic("in", 1, &[]);
    let mut fetcher = rig.broker.fetcher(1, Waker::noop().clone()).unwrap();
    let mut feed = fetcher.open(&partition, 0).unwrap();
    rig.produce(&partition, &["before"]);
    assert_eq!(rig.read_to(&mut *feed, 1), ["before"]);
    let quiet = Instant::now();
    rig.until("the quiet spell", || {
        let over = quiet.elapsed() > secs(2) || rig.embedded.is_some();
        fetcher.poll().unwrap();
        assert!(feed.next().unwrap().is_none() && feed.is_drained());
        over.then_some(())
    });

    rig.produce(&partition, &["alone"]);
    assert_eq!(rig.read_to(&mut *feed, 2), ["alone"]);
    let burst: Vec<_> = (0..2000).map(|number| number.to_string()).collect();
    rig.produce(&partition, &burst.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(rig.read_to(&mut *feed, 2002), burst);
    assert!(feed.is_drained());
}

fn purged_and_future_offsets_are_out_of_range(rig: Rig) {
    let partition = rig.topic("in", 1, &[]);
    rig.produce(&partition, &["a", "b", "c"]);
    rig.admin().purge(&[(partition.clone(), 2)]);
    rig.until("the purge", || (rig.edge(&partition, Edge::Start) == 2).then_some(()));
    for offset in [1, 4] {
        let mut feed = rig.feed(&partition, offset);
        assert_eq!(rig.until("an error", || feed.next().err()), BrokerError::OutOfRange);
        assert_eq!(feed.next().err(), Some(BrokerError::OutOfRange));
    }
    assert_eq!(rig.read_to(&mut *rig.feed(&partition, 2), 3), ["c"]);
}

fn a_full_queue_drops_nothing(rig: Rig) {
    let partition = rig.topic("out", 1, &[]);
    let broker = rig.process(|settings| {
        settings.clients.producer.insert("queue.buffering.max.messages".to_owned(), "50".to_owned());
    });
    let values: Vec<_> = (0..3000).map(|number| number.to_string()).collect();
    let mut writer = rig.eventually(|| broker.writer(Some(&rig.name("writer"))));
    send(&mut *writer, &partition, &values.iter().map(String::as_str).collect::<Vec<_>>());
    writer.commit().unwrap();
    assert_eq!(rig.read_all(&partition), values);
}

fn the_size_limit_is_exact(rig: Rig) {
    let partition = rig.topic("out", 1, &[]);
    let mut writer = rig.broker.writer(None).unwrap();
    let to = writer.open(&partition.topic).unwrap();
    let value = "x".repeat(1 << 20);
    let rejected = writer.send(to, 0, &record(&value)).unwrap_err();
    assert!(rejected.0.contains("max.request.size"), "{rejected}");
    let largest = (0..value.len()).rfind(|&len| writer.send(to, 0, &record(&value[..len])).is_ok()).unwrap();
    writer.flush().unwrap();
    assert!(largest > 1_048_000 && rig.read_all(&partition) == [&value[..largest]]);
}

fn topics_are_created_once_and_described(rig: Rig) {
    let a = rig.topic("a", 2, &[("delete.retention.ms", "5000")]).topic;
    let b = rig.topic("b", 3, &[]).topic;
    rig.topic("a", 7, &[]);

    let found = rig.admin().describe(&[&b, &rig.name("missing"), &a, &b]).unwrap();
    let partitions: Vec<_> = found.iter().map(|info| info.as_ref().map(|info| info.partitions)).collect();
    assert_eq!(partitions, [Some(3), None, Some(2), Some(3)]);
    assert_ne!(found[0].as_ref().unwrap().id, found[2].as_ref().unwrap().id);
    let tombstones = rig.admin().retention(&[&b, &a]).unwrap().into_iter().map(|kept| kept.tombstones);
    assert_eq!(Vec::from_iter(tombstones), [secs(86_400), secs(5)]);
    assert_eq!(rig.edge(&Partition::new(b, 2), Edge::End), 0);
}

fn a_missing_topic_is_named(rig: Rig) {
    let name = rig.name("missing");
    let expected = Some(missing_topic(&name));
    assert_eq!(rig.broker.writer(None).unwrap().open(&name).err(), expected);
    assert_eq!(rig.admin().retention(&[&name]).err(), expected);
    assert_eq!(rig.admin().offsets(&[Partition::new(&*name, 0)], Edge::End).err(), expected);
}

fn clients_can_be_made_and_dropped_many_times(rig: Rig) {
    let partition = rig.topic("in", 1, &[]);
    rig.produce(&partition, &["a"]);
    for round in 0..30 {
        let mut feed = rig.feed(&partition, 0);
        let mut group = rig.broker.group(None, Waker::noop().clone()).unwrap();
        group.subscribe(&[&partition.topic]).unwrap();
        // The others are dropped at whatever stage of connecting they have reached.
        if round % 3 == 0 {
            assert_eq!(rig.read_to(&mut *feed, 1), ["a"]);
        }
    }
}
