//! Rebalances, and fencing by generation.

use super::*;

on_both!(
    a_rebalance_waits_for_release_and_fences_the_old_generation,
    a_changed_subscription_starts_a_generation,
    a_restarted_static_member_keeps_its_generation_and_fences_the_old,
    a_static_member_leaves_only_when_asked,
    a_silent_member_is_evicted,
);

fn numbers(partitions: &[Partition]) -> Vec<i32> {
    partitions.iter().map(|partition| partition.number).collect()
}

/// Follows one rebalance that the member has not been left out of.
fn rejoin(rig: &Rig, group: &mut dyn Group) -> (Membership, Vec<Partition>) {
    assert_eq!(rig.event(group), GroupEvent::Revoked { lost: false });
    group.release().unwrap();
    rig.joined(group)
}

fn a_rebalance_waits_for_release_and_fences_the_old_generation(rig: Rig) {
    let input = rig.topic("in", 3, &[]);
    let (mut first, old) = rig.join(&*rig.broker, Some("a"), &input.topic);
    let mut second = rig.process(|_| {}).group(Some("b"), Waker::noop().clone()).unwrap();
    second.subscribe(&[&input.topic]).unwrap();
    assert_eq!(rig.event(&mut *first), GroupEvent::Revoked { lost: false });

    let writers = || [rig.transactional("writer"), rig.broker.writer(None).unwrap()];
    for (offset, mut writer) in (1..).zip(writers()) {
        writer.send_offsets(&progress(&input, offset), &old).unwrap();
        writer.commit().unwrap();
        assert_eq!(rig.committed(&input).unwrap().offset, offset);
    }
    assert_eq!((second.poll().unwrap(), first.members().unwrap()), (None, vec![]));

    first.release().unwrap();
    let ((a, to_a), (b, to_b)) = (rig.joined(&mut *first), rig.joined(&mut *second));
    assert_eq!((a.generation, b.generation), (old.generation + 1, old.generation + 1));
    assert_eq!((numbers(&to_a), numbers(&to_b)), (vec![0, 1], vec![2]));
    let mut members = first.members().unwrap();
    members.sort();
    assert_eq!(members, [a.member_id, b.member_id]);

    for mut writer in writers() {
        assert!(matches!(writer.send_offsets(&progress(&input, 3), &old), Err(BrokerError::Aborted(_))));
        writer.abort();
    }
    assert_eq!(rig.committed(&input).unwrap().offset, 2);
}

fn a_changed_subscription_starts_a_generation(rig: Rig) {
    let (input, toggle) = (rig.topic("in", 1, &[]), rig.topic("toggle", 1, &[]));
    let (mut group, before) = rig.join(&*rig.broker, Some("a"), &input.topic);
    group.subscribe(&[&input.topic, &toggle.topic]).unwrap();
    let (after, partitions) = rejoin(&rig, &mut *group);
    assert!(after.generation > before.generation);
    assert_eq!(partitions, [input, toggle]);
}

fn a_restarted_static_member_keeps_its_generation_and_fences_the_old(rig: Rig) {
    let input = rig.topic("in", 1, &[]);
    let (mut old_group, old) = rig.join(&*rig.broker, Some("a"), &input.topic);
    let (_new_group, new) = rig.join(&*rig.process(|_| {}), Some("a"), &input.topic);
    assert_eq!((new.generation, new.instance_id.as_deref()), (old.generation, Some("a")));
    assert_ne!(new.member_id, old.member_id);
    assert_eq!(rig.event(&mut *old_group), GroupEvent::Fenced);
    let refused = rig.transactional("writer").send_offsets(&progress(&input, 1), &old);
    assert!(matches!(refused, Err(BrokerError::Aborted(_))), "{refused:?}");
}

/// Two static members in one generation.
fn pair(rig: &Rig, second_session: Duration) -> (Box<dyn Group>, Box<dyn Group>) {
    let input = rig.topic("in", 2, &[]);
    let (mut first, _) = rig.join(&*rig.broker, Some("a"), &input.topic);
    let process = rig.process(|settings| settings.session_timeout = second_session);
    let mut second = process.group(Some("b"), Waker::noop().clone()).unwrap();
    second.subscribe(&[&input.topic]).unwrap();
    rejoin(rig, &mut *first);
    rig.joined(&mut *second);
    (first, second)
}

fn a_static_member_leaves_only_when_asked(rig: Rig) {
    let (mut first, second) = pair(&rig, 2 * PATIENCE);
    second.close(false);
    assert_eq!(first.members().unwrap().len(), 2);

    let (second, _) = rig.join(&*rig.process(|it| it.session_timeout = 2 * PATIENCE), Some("b"), &rig.name("in"));
    second.close(true);
    assert_eq!(numbers(&rejoin(&rig, &mut *first).1), [0, 1]);
}

fn a_silent_member_is_evicted(rig: Rig) {
    let (mut first, second) = pair(&rig, secs(3));
    second.close(false);
    assert_eq!(numbers(&rejoin(&rig, &mut *first).1), [0, 1]);
}

#[test]
fn a_thawed_member_of_the_embedded_broker_has_lost_its_generation() {
    let rig = Rig::embedded();
    let (embedded, input) = (rig.embedded.clone().unwrap(), rig.topic("in", 1, &[]));
    let process = embedded.connect(&rig.settings);
    let (mut group, old) = rig.join(&*process, Some("a"), &input.topic);
    process.stop_heartbeats();
    assert_eq!(embedded.next_deadline(), Some(rig.settings.session_timeout));
    embedded.advance_to(rig.settings.session_timeout);
    assert_eq!(group.poll().unwrap(), None);

    process.resume_heartbeats();
    assert_eq!(rig.event(&mut *group), GroupEvent::Revoked { lost: true });
    group.release().unwrap();
    assert!(rig.joined(&mut *group).0.generation > old.generation);
}
