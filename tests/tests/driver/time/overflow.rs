//! A sum that does not fit is an error, wherever it is added up.

use super::*;

type Aggregate = fn(Source) -> Text;

fn byte(amount: &i64) -> u8 {
    *amount as u8
}

fn all(_: &String, _: &i64) -> String {
    "all".into()
}

fn hopping() -> Windows {
    Windows::hopping(millis(20), millis(10)).grace(millis(100))
}

fn sessions() -> Sessions {
    Sessions::with_gap(millis(10)).grace(millis(100))
}

#[test]
fn every_kind_of_sum_names_itself_and_its_type() -> Result<()> {
    let aggregates: [Aggregate; 8] = [
        |a| text(a.stream().group_by_key().sum("total", byte).updates()),
        |a| text(a.stream().group_by(all).sum("total", byte).updates()),
        |a| windows(a.stream().group_by_key().windowed_by(hopping()).sum("total", byte).on_close()),
        |a| windows(a.stream().group_by(all).windowed_by(hopping()).sum("total", byte).updates()),
        |a| {
            let sliding = Windows::sliding(millis(20)).grace(millis(100));
            windows(a.stream().group_by_key().windowed_by(sliding).sum("total", byte).updates())
        },
        |a| windows(a.stream().group_by_key().windowed_by(sessions()).sum("total", byte).updates()),
        |a| windows(a.stream().group_by(all).windowed_by(sessions()).sum("total", byte).updates()),
        |a| {
            let rows = a.stream().group_by(|_, amount| *amount).reduce("rows", |_, new| new);
            text(rows.group_by(|_, _| "all".to_owned()).sum("total", byte).updates())
        },
    ];
    for (index, aggregate) in aggregates.into_iter().enumerate() {
        // One backlog overflows a partial sum, and separate commits overflow where those are combined.
        for (last, together) in [(55, true), (56, true), (55, false), (56, false)] {
            let (mut rig, records) = (Rig::new(move |a, _| aggregate(a))?, [("k", 200, 15), ("k", last, 21)]);
            let sent = records.chunks(1 + usize::from(together)).try_for_each(|it| rig.backlog(it.to_vec()).map(drop));
            match sent.and_then(|()| rig.0.end_input()) {
                Ok(()) => assert_eq!(last, 55, "aggregate {index}"),
                Err(error) => assert!(
                    last == 56 && error.to_string().contains("the sum `total` overflows `u8`"),
                    "aggregate {index}: {error}"
                ),
            }
        }
    }
    Ok(())
}

#[test]
fn the_record_that_overflows_can_be_a_dead_letter() -> Result<()> {
    let config = Config::default().set("errors.dead.letter.queue.topic.name", "dead");
    let mut rig = Rig::with(config, |a, _| text(a.stream().group_by_key().sum("total", |it| *it).updates()))?;
    assert_eq!(rig.backlog([("k", i64::MAX, 1), ("k", 1, 2), ("k", -7, 3)])?, [format!("k {}", i64::MAX - 7)]);
    assert_eq!(rig.0.take_dead_letters().len(), 1);
    Ok(())
}

#[test]
fn finite_floats_never_add_up_to_infinity() -> Result<()> {
    let mut rig = Rig::new(|a, _| text(a.stream().group_by_key().sum("total", |_| f32::MAX).updates()))?;
    rig.a("k", 0, 1)?;
    assert!(rig.a("k", 0, 2).unwrap_err().to_string().contains("overflows `f32`"));
    Ok(())
}
