//! Watermarks within one task.
//!
//! A watermark of W says that no more records dated W or earlier are expected. The task has one for its inputs. An
//! operator that holds records has a [`Mark`] for its output, and an operator sees the lowest of those that feed it.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::time::Timestamp;

/// Times that are committed with the offsets, each by a hash of its identity.
pub(crate) type KeptTimes = BTreeMap<u32, Timestamp>;

/// Which of a task's [`KeptTimes`] is meant. The names of topics and operators are the same in each deployment.
#[derive(Clone, Copy)]
pub(crate) enum Kept<'a> {
    /// The watermark of the task's inputs, as one stage of its nodes sees it.
    Stage(usize),
    Idle,
    /// The highest timestamp that was read from a topic, and the topic's watermark.
    Highest(&'a str),
    Topic(&'a str),
    /// The watermark that an operator has seen, and the latest end of a window that it has closed.
    Operator(&'a str),
    Closed(&'a str),
}

impl Kept<'_> {
    pub fn id(self) -> u32 {
        let identity = match self {
            Self::Stage(number) => format!("stage {number}"),
            Self::Idle => "idle".to_owned(),
            Self::Highest(topic) => format!("highest {topic}"),
            Self::Topic(topic) => format!("topic {topic}"),
            Self::Operator(name) => format!("operator {name}"),
            Self::Closed(name) => format!("closed {name}"),
        };
        murmur2::murmur2(identity.as_bytes(), 0)
    }
}

/// The watermark of a task's inputs, or of one operator's output.
pub(crate) struct Mark {
    pub time: Cell<Timestamp>,
    /// Whether records behind it wait for the watermark to rise, so that an idle input does not mean no more output.
    pub waiting: Cell<bool>,
}

impl Default for Mark {
    fn default() -> Self {
        Self { time: Cell::new(Timestamp::MIN), waiting: Cell::new(false) }
    }
}

/// The marks that feed a node. They are linked once all of the task's operators are built.
#[derive(Clone, Default)]
pub(crate) struct Gauge(Rc<OnceCell<Vec<Rc<Mark>>>>);

impl Gauge {
    pub fn link(&self, marks: Vec<Rc<Mark>>) {
        self.0.get_or_init(|| marks);
    }

    #[inline]
    pub fn time(&self) -> Timestamp {
        self.0.get().into_iter().flatten().map(|mark| mark.time.get()).min().unwrap_or(Timestamp::MIN)
    }

    pub fn is_waiting(&self) -> bool {
        self.0.get().into_iter().flatten().any(|mark| mark.waiting.get())
    }
}

/// One operator's view of the watermark. It never falls, even across restarts.
pub(crate) struct Watermark {
    input: Gauge,
    seen: Rc<Cell<Timestamp>>,
    output: Rc<Mark>,
    due: Rc<Cell<bool>>,
}

impl Watermark {
    pub fn new(input: Gauge, seen: Rc<Cell<Timestamp>>, output: Rc<Mark>, task: &Watermarks) -> Self {
        Self { input, seen, output, due: task.due.clone() }
    }

    #[inline]
    pub fn get(&self) -> Timestamp {
        self.seen.get()
    }

    /// Catches up with the input, and says whether that was a rise.
    #[inline]
    pub fn rise(&self) -> bool {
        let time = self.input.time();
        time > self.seen.replace(time.max(self.seen.get()))
    }

    /// Promises that nothing dated `time` or earlier is still held. Once input has ended, nothing is.
    #[inline]
    pub fn pass_on(&self, time: impl FnOnce() -> Timestamp) {
        let is_read = Rc::strong_count(&self.output) > 1;
        if is_read {
            self.output.time.set(if self.get() == Timestamp::MAX { Timestamp::MAX } else { time() });
        }
    }

    pub fn pass_all(&self) {
        self.pass_on(|| self.get());
    }

    /// Asks for another `advance` before the next record, with room for a commit in between.
    pub fn look_again(&self) {
        self.due.set(true);
    }

    /// Says, before each commit, whether output waits for the watermark to rise.
    pub fn set_waiting(&self, waiting: bool) {
        self.output.waiting.set(waiting || self.input.is_waiting());
    }
}

#[derive(Default)]
pub(crate) struct Watermarks {
    /// By stage.
    inputs: RefCell<BTreeMap<usize, Rc<Mark>>>,
    /// Whether the operators must look at their watermarks before the next record.
    pub due: Rc<Cell<bool>>,
    kept: RefCell<BTreeMap<u32, Rc<Cell<Timestamp>>>>,
    restored: RefCell<KeptTimes>,
}

impl Watermarks {
    /// The mark of the task's inputs, as one stage of its nodes sees it.
    pub fn inputs(&self, stage: usize) -> Rc<Mark> {
        self.inputs.borrow_mut().entry(stage).or_default().clone()
    }

    pub fn restore(&self, times: KeptTimes) {
        // An input that the task has not read for a while has older times.
        let mut restored = self.restored.borrow_mut();
        for (id, time) in times {
            restored.entry(id).and_modify(|known| *known = time.max(*known)).or_insert(time);
        }
    }

    /// A time that survives restarts.
    pub fn keep(&self, which: Kept) -> Rc<Cell<Timestamp>> {
        let id = which.id();
        let restored = self.restored.borrow().get(&id).copied().unwrap_or(Timestamp::MIN);
        self.kept.borrow_mut().entry(id).or_insert_with(|| Rc::new(Cell::new(restored))).clone()
    }

    pub fn kept(&self) -> KeptTimes {
        let kept = self.kept.borrow();
        kept.iter().map(|(&id, time)| (id, time.get())).filter(|(_, time)| *time != Timestamp::MIN).collect()
    }
}
