//! Transactions, their markers, and fencing by epoch.

use super::*;

on_both!(
    a_position_passes_markers_and_aborted_records,
    an_open_transaction_holds_back_the_stable_offset,
    a_new_writer_fences_the_old_and_aborts_its_transaction,
    a_transaction_times_out,
    offsets_are_unstable_until_their_transaction_ends,
    a_failed_delivery_blocks_the_commit,
);

fn a_position_passes_markers_and_aborted_records(rig: Rig) {
    let partition = rig.topic("changelog", 1, &[]);
    let mut writer = rig.transactional("writer");
    write(&mut *writer, &partition, &["a", "b"]);
    writer.commit().unwrap();
    write(&mut *writer, &partition, &["aborted"]);
    writer.abort();

    let mut feed = rig.feed(&partition, 0);
    assert_eq!(rig.read_to(&mut *feed, 5), ["a", "b"]);
    assert_eq!((feed.position(), rig.edge(&partition, Edge::End)), (5, 5));
    rig.until("the feed to drain", || (feed.next().unwrap().is_none() && feed.is_drained()).then_some(()));
    assert_eq!(rig.read_to(&mut *rig.feed(&partition, 4), 5), [""; 0]);
}

fn an_open_transaction_holds_back_the_stable_offset(rig: Rig) {
    let partition = rig.topic("changelog", 1, &[]);
    rig.produce(&partition, &["before"]);
    let mut writer = rig.transactional("writer");
    write(&mut *writer, &partition, &["open"]);
    rig.produce(&partition, &["after"]);
    assert_eq!([Edge::Start, Edge::Stable, Edge::End].map(|edge| rig.edge(&partition, edge)), [0, 1, 3]);

    let mut feed = rig.feed(&partition, 0);
    assert_eq!(rig.read_to(&mut *feed, 1), ["before"]);
    rig.until("the feed to drain", || (feed.next().unwrap().is_none() && feed.is_drained()).then_some(()));
    assert_eq!(feed.position(), 1);
    writer.commit().unwrap();
    assert_eq!(rig.read_to(&mut *feed, 4), ["open", "after"]);
}

fn a_new_writer_fences_the_old_and_aborts_its_transaction(rig: Rig) {
    let partition = rig.topic("out", 1, &[]);
    let mut old = rig.transactional("writer");
    write(&mut *old, &partition, &["zombie"]);
    let mut new = rig.transactional("writer");
    write(&mut *new, &partition, &["successor"]);
    assert!(matches!(old.commit(), Err(BrokerError::Aborted(_))));
    old.abort();
    new.commit().unwrap();
    assert_eq!(rig.read_all(&partition), ["successor"]);
}

fn a_transaction_times_out(rig: Rig) {
    let partition = rig.topic("out", 1, &[]);
    let broker = rig.process(|settings| settings.transaction_timeout = secs(3));
    let mut writer = rig.eventually(|| broker.writer(Some(&rig.name("writer"))));
    write(&mut *writer, &partition, &["slow"]);
    assert_eq!(rig.read_all(&partition), [""; 0]);
    assert!(matches!(writer.commit(), Err(BrokerError::Aborted(_))));
}

fn offsets_are_unstable_until_their_transaction_ends(rig: Rig) {
    let input = rig.topic("in", 1, &[]);
    let (_group, member) = rig.join(&*rig.broker, None, &input.topic);
    assert_eq!(rig.committed(&input), None);

    let mut writer = rig.transactional("writer");
    writer.send_offsets(&progress(&input, 0), &member).unwrap();
    assert!(matches!(rig.admin().committed(std::slice::from_ref(&input)), Err(BrokerError::Unavailable(_))));
    writer.commit().unwrap();
    writer.send_offsets(&progress(&input, 9), &member).unwrap();
    writer.abort();
    assert_eq!(rig.committed(&input), Some(Committed { offset: 0, metadata: "stamp 0".to_owned() }));
}

fn a_failed_delivery_blocks_the_commit(rig: Rig) {
    let (input, output) = (rig.topic("in", 1, &[]), rig.topic("out", 1, &[]));
    let (_group, member) = rig.join(&*rig.broker, None, &input.topic);
    for mut writer in [rig.transactional("writer"), rig.broker.writer(None).unwrap()] {
        send(&mut *writer, &Partition { number: 1, ..output.clone() }, &["to a partition that is not there"]);
        assert!(writer.send_offsets(&progress(&input, 1), &member).and_then(|()| writer.commit()).is_err());
        assert!(writer.commit().is_err());
        writer.abort();
    }
    assert_eq!(rig.committed(&input), None);
}
