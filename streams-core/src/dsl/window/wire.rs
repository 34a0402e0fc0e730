//! Builds a windowed aggregate in each task, and drives it.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use super::WindowedTable;
use super::book::{Book, Edges, KEPT, Meters, OPEN};
use super::plan::{Kind, Plan, WindowId};
use crate::codec::{Data, Key};
use crate::component::{Kept, Outbox};
use crate::dsl::Stream;
use crate::dsl::materialized::StoreChoice;
use crate::dsl::timed::{Durability, SLICE, check_time};
use crate::dsl::wiring::{Declare, Recipe};
use crate::error::Result;
use crate::metrics::catalog::OPERATOR_EVENTS;
use crate::record::Record;
use crate::store::Agenda;
use crate::time::Timestamp;
use crate::topology::{Assembly, Coming, Edge, Lifecycle, Outlet, WindowAggregate, expectant_edge};

/// Puts records into one kind of window.
pub(super) trait Assigner<K, V, A, Id>: 'static {
    fn assign(&mut self, record: Record<K, V>, book: &mut Book<K, A, Id>, out: &mut dyn Outbox) -> Result<()>;

    /// Prepares for records that will probably come.
    fn expect(&mut self, _coming: Coming<K>, _book: &Book<K, A, Id>) {}

    /// Enters in the book what it has put off and is now due, as far as `budget` allows.
    fn catch_up(&mut self, _book: &mut Book<K, A, Id>, _budget: &mut usize) -> Result<()> {
        Ok(())
    }

    /// A commit is beginning. Says whether it still holds anything.
    fn flush(&mut self, _book: &mut Book<K, A, Id>) -> Result<bool> {
        Ok(false)
    }
}

/// Equal keys must already be in one partition.
pub(super) fn aggregate<K: Key, V: 'static, A: Data, Id: WindowId, S: Assigner<K, V, A, Id>>(
    input: Stream<K, V>,
    plan: Plan,
    store: StoreChoice<(K, Id), A>,
    every_update: bool,
    assigner: impl FnOnce(&mut Declare, Durability) -> Recipe<S>,
) -> WindowedTable<K, A> {
    let changes = input.child("windowed_aggregate").rekeyed();
    let sibling = || Stream {
        graph: changes.graph.clone(),
        outlet: Outlet::of(changes.node),
        node: changes.node,
        placement: changes.placement,
    };
    let (closed, late, name) = (sibling(), sibling(), Arc::<str>::from(&*store.name));
    let (rows, agenda, late_records, assigner) = changes.declare(&name, |declare| {
        let has_ttl = store.options.ttl.map(|_| "its store has a `ttl`; remove it, and call `retain` on the windows");
        if let Some(mistake) = plan.mistake().or(has_ttl) {
            declare.graph.refuse(format!("the aggregate `{name}` cannot work: {mistake}"));
        }
        declare.use_watermark();
        let durability = Durability::of(&store.options);
        let rows = declare.windows(&name, store.options, store.declared_by);
        declare.graph.window_grids.extend(plan.grid().map(|grid| (rows.id, grid)));
        if let Some(contents) = declare.graph.shape.contents_mut(rows.id) {
            contents.arrangement = Some(plan.arrangement());
        }
        let agenda = declare.helper_store("agenda", durability);
        let aggregate =
            WindowAggregate { operator: name.to_string(), agenda: agenda.id, rules: Box::new(plan.clone()) };
        declare.graph.legacy.aggregates.insert(rows.id, aggregate);
        (rows, agenda, declare.late_records(), assigner(declare, durability))
    });

    let (node, outlets) = (changes.node, (changes.outlet.clone(), closed.outlet.clone(), late.outlet.clone()));
    let has_sessions = matches!(plan.kind, Kind::Session { .. });
    let table = WindowedTable { name: name.clone(), has_sessions, changes, closed, late };
    input.outlet.attach(move |task| {
        let edges =
            Edges { changes: read(&outlets.0, task)?, closed: read(&outlets.1, task)?, late: read(&outlets.2, task)? };
        let watermark = task.watermark(node, &name);
        let [updates, closed, expired] =
            ["updates", "closed", "expired"].map(|event| task.scope.tallies.open(&OPERATOR_EVENTS, [&name, &event]));
        let closed_through = task.scope.watermarks.keep(Kept::Closed(&name));
        closed_through.update(|before| before.max(plan.closed_through(watermark.get())));
        let book = Book {
            rows: task.store(rows),
            open: Agenda::new(task.store(agenda), OPEN),
            kept: Agenda::new(task.store(agenda), KEPT),
            kept_for: plan.kept_for(),
            closed_through: closed_through.get(),
            plan: plan.clone(),
            watermark,
            edges,
            meters: Meters { late: late_records.clone(), updates, closed, expired },
        };
        let operator = Operator {
            book,
            closed_through,
            assigner: assigner.make(task)?,
            unfinished: true,
            announced_through: Timestamp::MIN,
            records: std::marker::PhantomData,
        };
        Ok(expectant_edge(
            task.drive(node, operator),
            move |operator, record: Record<K, V>, out| {
                check_time(record.timestamp)?;
                let Operator { book, assigner, .. } = &mut *operator.borrow_mut();
                assigner.assign(record, book, out)?;
                if every_update { book.announce(out) } else { Ok(()) }
            },
            |operator, coming| {
                let Operator { book, assigner, .. } = &mut *operator.borrow_mut();
                assigner.expect(coming, book);
            },
        ))
    });
    table
}

fn read<K: 'static, V: 'static>(outlet: &Outlet<K, V>, task: &mut Assembly) -> Result<Option<Edge<K, V>>> {
    outlet.has_children().then(|| outlet.build(task)).transpose()
}

struct Operator<K, V, A, Id, S> {
    book: Book<K, A, Id>,
    /// The book's, to be committed. A build with a longer grace must not open a closed window again.
    closed_through: Rc<Cell<Timestamp>>,
    assigner: S,
    /// Whether some windows may be due to close.
    unfinished: bool,
    /// For endless windows whose results nobody awaits, the watermark at the last flush. No update is held from before.
    announced_through: Timestamp,
    records: std::marker::PhantomData<fn(V)>,
}

impl<K: Key, V, A: Data, Id: WindowId, S: Assigner<K, V, A, Id>> Lifecycle for Operator<K, V, A, Id, S> {
    fn advance(&mut self, out: &mut dyn Outbox) -> Result<()> {
        let (book, mut budget) = (&mut self.book, SLICE);
        if book.watermark.rise() {
            book.closed_through = book.closed_through.max(book.plan.closed_through(book.watermark.get()));
            self.closed_through.set(book.closed_through);
        }
        self.assigner.catch_up(book, &mut budget)?;
        book.close_due(&mut budget, out)?;
        self.unfinished = budget == 0;
        if self.unfinished {
            book.watermark.look_again();
        } else {
            book.watermark.pass_on(|| book.plan.before_open(book.closed_through).max(self.announced_through));
        }
        Ok(())
    }

    fn flush(&mut self, out: &mut dyn Outbox) -> Result<()> {
        let book = &mut self.book;
        let holds_more = self.assigner.flush(book)?;
        book.announce(out)?;
        if book.plan.is_endless && book.edges.closed.is_none() && self.announced_through < book.watermark.get() {
            self.announced_through = book.watermark.get();
            book.watermark.look_again();
        }
        let will_close = book.edges.closed.is_some() && (holds_more || book.open.first()?.is_some());
        book.watermark.set_waiting(self.unfinished || will_close);
        Ok(())
    }
}
