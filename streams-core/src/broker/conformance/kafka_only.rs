//! What only a real client and broker can get wrong.

use super::*;

#[test]
fn a_batch_that_the_broker_refuses_is_fatal_and_blocks_the_commit() {
    let rig = Rig::kafka();
    let (input, output) = (rig.topic("in", 1, &[]), rig.topic("out", 1, &[("max.message.bytes", "1000")]));
    let (_group, member) = rig.join(&*rig.broker, None, &input.topic);
    for mut writer in [rig.transactional("writer"), rig.broker.writer(None).unwrap()] {
        send(&mut *writer, &output, &[&"x".repeat(2000)]);
        let error = writer.send_offsets(&progress(&input, 1), &member).and_then(|()| writer.commit()).unwrap_err();
        let named = |text: &str| text.contains(&*output.topic) && text.contains("max.message.bytes");
        assert!(matches!(&error, BrokerError::Fatal(text) if named(text)), "{error:?}");
        writer.abort();
    }
    assert_eq!(rig.committed(&input), None);
}

#[test]
fn a_timestamp_of_zero_is_read_back_as_zero() {
    let rig = Rig::kafka();
    let partition = rig.topic("out", 1, &[]);
    let mut writer = rig.broker.writer(None).unwrap();
    let to = writer.open(&partition.topic).unwrap();
    writer.send(to, 0, &Record { timestamp: Timestamp(0), ..record("a") }).unwrap();
    writer.flush().unwrap();
    let mut feed = rig.feed(&partition, 0);
    assert_eq!(
        rig.until("a record", || feed.next().unwrap().map(|(_, record)| (record.timestamp, record.headers.is_empty()))),
        (Timestamp(0), true)
    );
}

#[test]
fn a_transaction_timeout_that_the_broker_refuses_is_named() {
    let rig = Rig::kafka();
    let broker = rig.process(|settings| settings.transaction_timeout = secs(3600));
    let error = broker.writer(Some(&rig.name("writer"))).err();
    assert!(matches!(&error, Some(BrokerError::Fatal(text)) if text.contains("transaction.timeout.ms")), "{error:?}");
}
