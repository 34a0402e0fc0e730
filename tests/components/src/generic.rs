//! Generic structs, which state none of the bounds that their fields imply.

use std::marker::PhantomData;

use kafka::codec::Message;
use kafka::prelude::*;

/// A value with a label.
#[message(json)]
#[derive(Clone, Debug, PartialEq)]
pub struct Labelled<L, V> {
    /// The same for every value.
    pub label: L,
    /// What was labelled.
    pub value: V,
}

/// Labels each value.
#[value_mapper(input = V, output = Labelled<L, V>)]
pub struct Label<L, V>(#[param] L, PhantomData<V>);

impl<L: Clone + 'static, V: 'static> ValueMapper for Label<L, V> {
    fn map(&self, value: V) -> Result<Labelled<L, V>> {
        Ok(Labelled { label: self.0.clone(), value })
    }
}

/// The last value that was forwarded for each key.
#[state_store(name = "last", in_memory, value = Json)]
pub struct Last<K, V>(KeyValueStore<K, V>);

/// Forwards the first `N` records of each key.
#[processor(input = (K, V), output = (K, V), keeps_key)]
pub struct First<K, V, const N: usize = 1> {
    #[store(in_memory)]
    seen: KeyValueStore<K, usize>,
    #[store]
    last: Last<K, V>,
}

impl<K: Key, V: Data, const N: usize> Processor for First<K, V, N> {
    fn process(&mut self, record: Record<K, V>, cx: &mut Context<Self>) -> Result<()> {
        let seen = self.seen.get(&record.key)?.unwrap_or(0);
        if seen < N {
            self.seen.put(record.key.clone(), seen + 1)?;
            self.last.put(record.key.clone(), record.value.clone())?;
            cx.forward_record(record);
        }
        Ok(())
    }
}

/// Labels the first two values of each key.
#[topology(application_id = "first-two")]
pub struct FirstTwo<V> {
    #[topic("values")]
    values: Input<String, V>,
    #[topic("labelled", value = Json)]
    labelled: Output<String, Option<Labelled<String, V>>>,
    #[setting(default = "fir")]
    stem: String,
    #[init(format!("{stem}st"))]
    label: String,
}

impl<V: Message + Data> Topology for FirstTwo<V> {
    fn build(self) -> Result<()> {
        self.values
            .stream()
            .apply("first", First::<_, _, 2>::supplier())
            .apply("label", Label::supplier(self.label))
            .map_values(Some)
            .to(self.labelled);
        Ok(())
    }
}
