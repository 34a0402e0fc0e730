//! Every macro, without the prelude, among types and fields that have the names which generated code needs.

#![no_implicit_prelude]

use ::kafka::{self as streams, message, processor, state_store, topology, value_mapper};

macro_rules! decoys {
    ($($name:ident)*) => {$(
        #[doc = "Not the real one."]
        pub struct $name;
    )*};
}
decoys!(Option Some None Result Ok Err Default Clone Deref DerefMut String Vec Box Send Sync Sized);
decoys!(Serialize Deserialize Recipe Stream Component Topic Format Message Fields Declare StoreOptions Nulls Json);

/// Not the real one.
pub mod core {}
/// Not the real one.
pub mod std {}
/// Not the real one.
pub mod serde {}
/// Not the real one.
pub mod kafka {}

/// Somebody who sells things.
#[message(json)]
#[derive(::core::fmt::Debug, ::core::cmp::PartialEq)]
pub struct Supplier {
    /// What they have sold.
    pub total: i64,
}

/// Sums by key.
#[state_store(
    name = "totals",
    in_memory,
    ttl = streams::secs(3600),
    changelog = true,
    key = streams::codec::Java,
    value = streams::codec::Json,
)]
pub struct Totals {
    store: streams::KeyValueStore<i64, i64>,
}

/// Adds its fields to a running total. It has more arguments than clippy likes.
#[processor(input = (i64, i64), output = (i64, i64), keeps_key)]
pub struct Sum {
    #[param]
    declare: i64,
    #[param]
    task: i64,
    #[param]
    input: i64,
    #[param]
    name: i64,
    #[param]
    supplier: i64,
    #[param]
    r#type: i64,
    #[param]
    fields: i64,
    #[param]
    store: i64,
    #[cfg(false)]
    #[param]
    absent: Missing,
    #[setting(default = -100)]
    r#ref: i64,
    #[init(declare + task)]
    both: i64,
    #[store]
    totals: Totals,
    calls: u8,
}

impl streams::Processor for Sum {
    fn process(&mut self, record: streams::Record<i64, i64>, cx: &mut streams::Context<Self>) -> streams::Result<()> {
        self.calls += 1;
        let arguments = self.declare + self.task + self.input + self.name + self.supplier;
        let fields = arguments + self.r#type + self.fields + self.store + self.r#ref + self.both;
        let total = self.totals.get(&record.key)?.unwrap_or(fields) + record.value;
        cx.forward(record.key, total);
        self.totals.put(record.key, total)
    }
}

// A macro's arguments arrive in invisible groups.
macro_rules! to_supplier {
    ($name:ident, $input:ty, $default:literal) => {
        /// Wraps a total.
        #[value_mapper(input = $input, output = Supplier)]
        pub struct $name {
            #[setting(default = $default)]
            factor: $input,
        }
    };
}
to_supplier!(ToSupplier, i64, 2);

impl streams::ValueMapper for ToSupplier {
    fn map(&self, total: i64) -> streams::Result<Supplier> {
        streams::Result::Ok(Supplier { total: total * self.factor })
    }
}

/// Sums sales.
#[topology(application_id = "shadowed")]
pub struct Sales {
    #[topic("sales")]
    fields: streams::Input<i64, i64>,
    #[topic("suppliers", key = streams::codec::Json)]
    r#out: streams::Output<i64, Supplier>,
    #[cfg(false)]
    #[topic("absent")]
    absent: streams::Output<Missing, Missing>,
    #[setting(default = 1)]
    declare: i64,
}

impl streams::Topology for Sales {
    fn build(self) -> streams::Result<()> {
        let sum = Sum::supplier(self.declare, 2, 3, 4, 5, 6, 7, 8);
        self.fields.stream().apply("sum", sum).apply("wrap", ToSupplier::supplier()).to(self.out);
        streams::Result::Ok(())
    }
}
