//! Adds a processor to a topology.

use std::any::TypeId;

use super::Declare;
use super::running::Running;
use super::timers::Timers;
use crate::codec::{Data, Key};
use crate::component::{Context, NoTimer, Processor, Types, WatermarkArgument};
use crate::dsl::{Stream, Supplier};
use crate::error::Result;
use crate::record::Record;
use crate::topology::edge;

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
    let (uses_watermark, has_timers) =
        (P::Watermark::FROM.is_some(), TypeId::of::<P::Timer>() != TypeId::of::<NoTimer>());
    let timers = {
        let declare = &mut Declare { graph: &mut output.graph.edit(), node, name: &name };
        if uses_watermark {
            declare.use_watermark();
        }
        has_timers.then(|| Timers::declare(declare))
    };
    input.outlet.attach(move |task| {
        let (processor, next) = (recipe.make(task)?, outlet.build(task)?);
        let (mut cx, timers) =
            (Context::new(task.scope.clone(), &name), timers.as_ref().map(|it| it.make(task)).transpose()?);
        if uses_watermark {
            cx.watermark = Some(task.watermark(node, &name));
        } else {
            task.let_watermark_through(node);
        }
        let running = task.drive(node, Running { processor, cx, timers, next });
        let handle = if task.scope.verify { verified } else { Running::process };
        Ok(edge(move |record, out| running.borrow_mut().call(out, |running| handle(running, record))))
    });
    output
}
