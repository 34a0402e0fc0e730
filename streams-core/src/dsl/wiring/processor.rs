//! Runs a processor.

use crate::codec::{Data, Key};
use crate::component::{Context, Outbox, Processor, Types};
use crate::dsl::{Stream, Supplier};
use crate::error::Result;
use crate::record::Record;
use crate::time::Clock;
use crate::topology::{Edge, Lifecycle, edge};

type InputOf<P> = Stream<<P as Types>::KeyIn, <P as Types>::ValueIn>;
type OutputOf<P> = Stream<<P as Types>::KeyOut, <P as Types>::ValueOut>;
type Handle<P, K, V> = fn(&mut Running<P>, Record<K, V>) -> Result<()>;

/// Only components with stores call this, so only they need `Key` and `Data`.
pub fn by_key<K: Key, V: Data>(input: Stream<K, V>, name: &str) -> Stream<K, V> {
    input.by_key(name)
}

pub fn processor<P: Processor>(input: InputOf<P>, name: &str, supplier: Supplier<P>) -> OutputOf<P> {
    attach(input, name, supplier, Running::process).rekeyed()
}

/// The output key of a processor with `keeps_key`, whose input key is `In`.
#[diagnostic::on_unimplemented(
    message = "a key of `{In}` cannot be kept as `{Self}`",
    label = "with `keeps_key`, both keys have one type, which is `Clone + PartialEq`",
    note = "change the key's type, or remove `keeps_key`"
)]
pub trait KeptKey<In>: PartialEq {
    fn copy_of(key: &In) -> Self;
}

#[diagnostic::do_not_recommend]
impl<K: Clone + PartialEq> KeptKey<K> for K {
    fn copy_of(key: &K) -> K {
        key.clone()
    }
}

/// For `keeps_key`: state downstream needs no repartition, and the test driver checks the promise.
pub fn key_keeping_processor<P, K>(input: InputOf<P>, name: &str, supplier: Supplier<P>) -> OutputOf<P>
where
    P: Processor<KeyOut = K>,
    K: KeptKey<P::KeyIn> + 'static,
{
    attach(input, name, supplier, |running, record| {
        let key = K::copy_of(&record.key);
        running.process(record)?;
        if running.cx.forwarded.iter().any(|forwarded| forwarded.key != key) {
            return Err("it is declared with `keeps_key`, but forwarded another key".into());
        }
        Ok(())
    })
}

fn attach<P: Processor>(
    input: InputOf<P>,
    name: &str,
    supplier: Supplier<P>,
    verified: Handle<P, P::KeyIn, P::ValueIn>,
) -> OutputOf<P> {
    let output = input.child("processor");
    let recipe = output.declare_component(name, supplier);
    let (node, outlet, name) = (output.node, output.outlet.clone(), name.to_owned());
    input.outlet.attach(move |task| {
        let (processor, next) = (recipe.make(task)?, outlet.build(task)?);
        let running = task.drive(node, Running { processor, cx: Context::new(task.scope.clone(), &name), next });
        let handle = if task.scope.verify { verified } else { Running::process };
        Ok(edge(move |record, out| running.borrow_mut().call(out, |running| handle(running, record))))
    });
    output
}

struct Running<P: Processor> {
    processor: P,
    cx: Context<P>,
    next: Edge<P::KeyOut, P::ValueOut>,
}

impl<P: Processor> Running<P> {
    fn process(&mut self, record: Record<P::KeyIn, P::ValueIn>) -> Result<()> {
        self.cx.begin(record.timestamp, record.headers.clone());
        self.processor.process(record, &mut self.cx)
    }

    /// Downstream runs only after the user's code has returned, so a shared store is never entered twice.
    fn call(&mut self, out: &mut dyn Outbox, callback: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        callback(self)
            .and_then(|()| self.cx.deliver(out))
            .map_err(|error| error.context(format_args!("in `{}`", self.cx.name())))?;
        self.cx.forwarded.drain(..).try_for_each(|record| self.next.push(record, out))
    }
}

impl<P: Processor> Lifecycle for Running<P> {
    fn start(&mut self, out: &mut dyn Outbox) -> Result<()> {
        self.call(out, |running| running.processor.init(&mut running.cx))?;
        self.cx.starting = false;
        Ok(())
    }

    fn undo(&mut self) {
        self.cx.undo();
    }

    fn wake(&mut self, clock: Clock, out: &mut dyn Outbox) -> Result<()> {
        self.call(out, |running| running.cx.run_schedules(clock, &mut running.processor))
    }
}

impl<P: Processor> Drop for Running<P> {
    fn drop(&mut self) {
        if !self.cx.starting {
            self.processor.close();
        }
    }
}
