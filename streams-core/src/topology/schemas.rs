//! The topics whose codecs have schemas.

use std::sync::Arc;

use super::{Blueprint, Graph, Shape, TopicRole, TopicSpec};
use crate::codec::{Encoding, Framing, SchemaIds};
use crate::config;
use crate::error::Result;
use crate::registry::Registry;

impl TopicSpec {
    fn has_schemas(&self) -> bool {
        self.key.has_schema() || self.value.has_schema()
    }

    /// The encodings of its key and value, if it is written with a schema.
    fn registered(&self) -> Option<[Encoding; 2]> {
        (self.has_schemas() && !matches!(self.role, TopicRole::Input { .. })).then_some([self.key, self.value])
    }
}

impl Graph {
    /// Refuses a schema that will not do, and reads the registry's settings if one is needed.
    pub(super) fn settle_schemas(&mut self) {
        let Shape { topics, stores, .. } = &self.shape;
        let mut problems = Vec::new();
        for topic in topics {
            for (part, encoding) in [("key", topic.key), ("value", topic.value)] {
                let has_own = match encoding.framing {
                    Framing::Bare => continue,
                    Framing::Connect(check) => check().map(|()| true),
                    Framing::Registry(schemas) => (schemas.own)().map(|own| own.is_some()),
                };
                let subject = format!("the {part} of `{}`", topic.name);
                match has_own {
                    Err(error) => problems.push(format!("the schema for {subject} will not do: {error}")),
                    Ok(false) if topic.registered().is_some() => problems.push(format!(
                        "{subject} has no schema to register; add `schema = include_str!(\"FILE.proto\")` to its `#[message]`"
                    )),
                    Ok(_) => {}
                }
            }
        }
        for store in stores.iter().filter(|store| store.key.has_schema() || store.value.has_schema()) {
            problems.push(format!(
                "the store `{}` cannot use the Schema Registry; remove its `key =` or `value =`",
                store.name
            ));
        }
        if self.legacy.has_schemas || topics.iter().any(TopicSpec::has_schemas) {
            let registers = topics.iter().any(|topic| topic.registered().is_some());
            Arc::make_mut(&mut self.settings).registry = config::read_registry(&mut self.config, registers);
        }
        problems.into_iter().for_each(|problem| self.refuse(problem));
    }
}

impl Blueprint {
    /// With the registry, and the id of each schema that it writes. It blocks. `None` if it has no schemas.
    pub fn registered(&self) -> Result<Option<Self>> {
        let Some(registry) = self.connect()? else { return Ok(None) };
        let ids = |topic: &TopicSpec| match topic.registered() {
            Some(parts) => registry.settle(&topic.name, parts),
            None => Ok(SchemaIds::default()),
        };
        let schema_ids = self.shape.topics.iter().map(ids).collect::<Result<_>>()?;
        let mut blueprint = self.for_process(Shape { schema_ids, ..Shape::clone(&self.shape) });
        blueprint.registry = Some(Arc::new(registry));
        Ok(Some(blueprint))
    }

    /// Fails as [`Self::registered`] would, and registers nothing. Says whether it has schemas.
    pub fn check_schemas(&self) -> Result<bool> {
        let Some(registry) = self.connect()? else { return Ok(false) };
        for topic in &self.shape.topics {
            topic.registered().map_or(Ok(()), |parts| registry.check(&topic.name, parts))?;
        }
        Ok(true)
    }

    fn connect(&self) -> Result<Option<Registry>> {
        self.shape
            .topics
            .iter()
            .any(TopicSpec::has_schemas)
            .then(|| Registry::connect(&self.settings.registry))
            .transpose()
    }
}
