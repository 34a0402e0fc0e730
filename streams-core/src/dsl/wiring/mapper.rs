//! Runs a value mapper.

use crate::component::ValueMapper;
use crate::dsl::{Stream, Supplier};
use crate::record::Record;
use crate::topology::edge;

pub fn mapper<K: 'static, M: ValueMapper>(
    input: Stream<K, M::In>,
    name: &str,
    supplier: Supplier<M>,
) -> Stream<K, M::Out> {
    let output = input.child("value_mapper");
    let (recipe, outlet, name) = (output.declare_component(name, supplier), output.outlet.clone(), name.to_owned());
    input.outlet.attach(move |task| {
        let (mapper, mut next, name) = (recipe.make(task)?, outlet.build(task)?, name.clone());
        Ok(edge(move |Record { key, value, timestamp, headers }, out| {
            let value = mapper.map(value).map_err(|error| error.context(format_args!("in `{name}`")))?;
            next.push(Record { key, value, timestamp, headers }, out)
        }))
    });
    output
}
