//! How many tasks of each sub-topology each member should run.
//!
//! Tasks of one sub-topology cost about the same, so each member gets its threads' share of each, rounded up or
//! down. The rounding evens out the totals, and otherwise follows what members already hold.

use std::cmp::Ordering;

use super::{Family, Member};

/// By family, then by member, as `held` is.
pub(super) fn quotas(members: &[Member], families: &[Family], held: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut shares: Vec<_> = families.iter().map(|family| Shares::rounded_down(members, family)).collect();
    let totals = (0..members.len()).map(|member| shares.iter().map(|it| it.quotas[member]).sum()).collect();
    let mut loads = Loads { members, totals };
    for (shares, held) in shares.iter_mut().zip(held) {
        shares.round_up(&mut loads, |member, quota| held[member] > quota);
    }
    for shares in &mut shares {
        shares.round_up(&mut loads, |_, _| true);
    }
    // Each trade lowers the sum of total² / threads, so this ends. Trades that move no held task go first.
    for moves_held in [false, true] {
        let mut traded = true;
        while std::mem::take(&mut traded) {
            for (shares, held) in shares.iter_mut().zip(held) {
                traded |= shares.trade(&mut loads, |member, quota| moves_held || held[member] < quota);
            }
        }
    }
    shares.into_iter().map(|shares| shares.quotas).collect()
}

struct Shares {
    quotas: Vec<usize>,
    /// Tasks in no quota yet.
    spare: usize,
    /// The members whose exact share is fractional, by the way it is rounded.
    down: Vec<usize>,
    up: Vec<usize>,
}

impl Shares {
    fn rounded_down(members: &[Member], family: &Family) -> Self {
        let threads = |member: usize| if family.can_run(member) { members[member].threads } else { 0 };
        let all = (0..members.len()).map(threads).sum::<usize>().max(1);
        let tasks = family.replicas.len();
        let quotas: Vec<_> = (0..members.len()).map(|member| tasks * threads(member) / all).collect();
        let down = (0..members.len()).filter(|&member| !(tasks * threads(member)).is_multiple_of(all)).collect();
        Self { spare: tasks - quotas.iter().sum::<usize>(), quotas, down, up: Vec::new() }
    }

    fn round_up(&mut self, loads: &mut Loads, is_eligible: impl Fn(usize, usize) -> bool) {
        let mut eligible: Vec<_> = self.down.iter().copied().filter(|&it| is_eligible(it, self.quotas[it])).collect();
        eligible.sort_by(|&a, &b| loads.next(a).compare(loads.next(b)));
        for member in eligible.into_iter().take(self.spare) {
            self.raise(member, loads);
        }
    }

    /// Passes one rounding from the busiest member to the idlest, if that is more even.
    fn trade(&mut self, loads: &mut Loads, may_give: impl Fn(usize, usize) -> bool) -> bool {
        let givers = self.up.iter().copied().filter(|&member| may_give(member, self.quotas[member]));
        let giver = givers.max_by(|&a, &b| loads.last(a).compare(loads.last(b)));
        let taker = self.down.iter().copied().min_by(|&a, &b| loads.next(a).compare(loads.next(b)));
        let (Some(giver), Some(taker)) = (giver, taker) else { return false };
        if loads.next(taker).compare(loads.last(giver)).is_ge() {
            return false;
        }
        self.up.retain(|&member| member != giver);
        self.down.push(giver);
        self.quotas[giver] -= 1;
        loads.totals[giver] -= 1;
        self.spare += 1;
        self.raise(taker, loads);
        true
    }

    fn raise(&mut self, member: usize, loads: &mut Loads) {
        self.down.retain(|&other| other != member);
        self.up.push(member);
        self.quotas[member] += 1;
        loads.totals[member] += 1;
        self.spare -= 1;
    }
}

struct Loads<'a> {
    members: &'a [Member<'a>],
    totals: Vec<usize>,
}

impl Loads<'_> {
    /// What one more task would add to the member's total² / threads.
    fn next(&self, member: usize) -> Ratio {
        Ratio(2 * self.totals[member] + 1, self.members[member].threads)
    }

    /// What its last task added.
    fn last(&self, member: usize) -> Ratio {
        Ratio(2 * self.totals[member] - 1, self.members[member].threads)
    }
}

#[derive(Clone, Copy)]
struct Ratio(usize, usize);

impl Ratio {
    fn compare(self, other: Self) -> Ordering {
        (self.0 * other.1).cmp(&(other.0 * self.1))
    }
}
