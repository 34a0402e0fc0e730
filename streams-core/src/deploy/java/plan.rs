//! Which of Java's topics fills which store. Every store of either application must be accounted for.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::estate::{Estate, changelog};
use super::{REFUSAL, Site};
use crate::broker::Broker;
use crate::cluster::replay::extents;
use crate::cluster::{layout, patience, patterns};
use crate::config::RegistrySettings;
use crate::deploy::refuse;
use crate::error::Result;
use crate::record::{Partition, TopicId};
use crate::store::StoreSpec;
use crate::topology::{Convert, Node, StoreId, TopicRole, WindowAggregate};

/// The operators whose stores have their records' keys.
const KEYED_OPERATORS: [&str; 4] = ["aggregate", "windowed_aggregate", "to_table", "table"];

pub(super) struct Plan<'a> {
    pub transfers: Vec<Transfer<'a>>,
    /// The changelogs that must hold nothing but what the takeover writes.
    pub fresh: Vec<Arc<str>>,
}

pub(super) struct Transfer<'a> {
    pub id: StoreId,
    pub store: &'a StoreSpec,
    pub changelog: &'a Arc<str>,
    pub partitions: i32,
    pub source: Source<'a>,
    pub registry: &'a RegistrySettings,
    pub extents: Vec<(Partition, Range<i64>)>,
    pub aggregate: Option<&'a WindowAggregate>,
    /// Whether each entry belongs where our repartition sends its key, and not simply where Java had it.
    pub follows_keys: bool,
}

pub(super) struct Source<'a> {
    pub topic: String,
    /// `None` if the topic is the input of a table.
    pub java_store: Option<String>,
    pub convert: &'a Convert,
}

impl<'a> Plan<'a> {
    pub fn new(site: Site<'a>, estate: &Estate) -> Result<Self> {
        let matching =
            patience::until("list the topics", || patterns::discover(site.kafka.admin(), site.shape).map(Some))?;
        let names = Vec::from_iter(layout::names(site.shape).into_iter().chain(matching.iter().map(String::as_str)));
        let found = patience::until("look up the topics", || site.kafka.admin().describe(&names).map(Some))?;
        let counts = layout::partition_counts(site.shape, &layout::existing(&names, found))?;
        let mut planner = Planner { site, estate, counts, problems: Vec::new() };
        let mut plan = Self { transfers: Vec::new(), fresh: Vec::new() };
        let logged =
            || site.shape.stores.iter().enumerate().filter_map(|(id, it)| Some((StoreId(id), it.changelog.as_ref()?)));
        for (id, changelog) in logged() {
            if let Some(source) = planner.source(id) {
                plan.transfers.push(planner.transfer(id, changelog, source)?);
            }
            if !plan.transfers.last().is_some_and(|transfer| transfer.id == id && transfer.is_in_place()) {
                plan.fresh.push(changelog.clone());
            }
        }
        planner.account_for_javas(&plan);
        logged().for_each(|(id, _)| planner.account_for_ours(id, &plan));
        refuse(REFUSAL, &planner.problems).map(|()| plan)
    }
}

impl Transfer<'_> {
    /// Whether the store goes on with Java's own changelog.
    pub fn is_in_place(&self) -> bool {
        **self.changelog == self.source.topic
    }
}

impl fmt::Display for Transfer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let verb = if self.is_in_place() { "goes on with" } else { "is copied from" };
        write!(f, "store `{}` {verb} `{}`", self.store.name, self.source.topic)
    }
}

struct Planner<'a, 'e> {
    site: Site<'a>,
    estate: &'e Estate,
    /// By `TopicId`.
    counts: Vec<i32>,
    problems: Vec<String>,
}

impl<'a> Planner<'a, '_> {
    fn source(&self, id: StoreId) -> Option<Source<'a>> {
        let Site { shape, settings, legacy, .. } = self.site;
        let of_store = |name: &str, convert| Source {
            topic: changelog(settings, name),
            java_store: Some(name.to_owned()),
            convert,
        };
        if let Some(bequest) = legacy.declared.get(&id) {
            return Some(of_store(&bequest.java_store, &bequest.convert));
        } else if self.starts_empty(id) {
            return None;
        } else if let Some(table) = legacy.tables.get(&id) {
            let (topic, convert) = (shape.topic(*table).name.to_string(), legacy.table_rows.get(table)?);
            let generated = self.estate.stores.iter().find(|it| it.starts_with(&format!("{topic}-STATE-STORE-")));
            return Some(generated.map_or(Source { topic, java_store: None, convert }, |name| of_store(name, convert)));
        }
        let namesake = of_store(&shape.store(id).name, legacy.namesakes.get(&id)?);
        self.estate.changelogs.contains(&namesake.topic).then_some(namesake)
    }

    fn transfer(&mut self, id: StoreId, changelog: &'a Arc<str>, source: Source<'a>) -> Result<Transfer<'a>> {
        let Site { kafka, shape, legacy, .. } = self.site;
        let part = shape.subtopologies.iter().filter(|part| part.stores.contains(&id));
        let partitions = part.map(|part| layout::width(part, &self.counts)).max().unwrap_or(0);
        let mut repartitions = shape.sources_above(id);
        repartitions.retain(|&topic| shape.topic(topic).role == TopicRole::Repartition);
        let is_keyed = self.users(id).any(|node| KEYED_OPERATORS.contains(&node.operator));
        let mut transfer = Transfer {
            id,
            store: shape.store(id),
            changelog,
            partitions,
            extents: extents(kafka, &source.topic)?,
            source,
            registry: &self.site.settings.registry,
            aggregate: legacy.aggregates.get(&id),
            follows_keys: is_keyed && !repartitions.is_empty(),
        };
        let lost_rows = if transfer.source.java_store.is_none() { self.stop_at_offsets(&mut transfer)? } else { None };
        let problem = lost_rows.or_else(|| self.mismatch(&transfer, &repartitions));
        self.problems.extend(problem.map(|why| format!("store `{}` cannot be inherited: {why}", transfer.store.name)));
        Ok(transfer)
    }

    /// A table has the rows of its topic that Java had read, provided that the topic still has them.
    fn stop_at_offsets(&self, transfer: &mut Transfer) -> Result<Option<String>> {
        for (partition, offsets) in &mut transfer.extents {
            offsets.end = self.estate.offsets.get(partition).map_or(0, |committed| committed.offset.min(offsets.end));
        }
        let (topic, admin) = (&*transfer.source.topic, self.site.kafka.admin());
        let has_lost_rows = transfer.extents.iter().any(|(_, offsets)| offsets.start > 0)
            && patience::until("read the topic's settings", || Ok(admin.retention(&[topic])?.pop()))?.expires;
        Ok(has_lost_rows.then(|| {
            format!("`{topic}` has dropped old rows. Keep the table with `to_table` in a store that inherits Java's")
        }))
    }

    fn mismatch(&self, transfer: &Transfer, repartitions: &[TopicId]) -> Option<String> {
        let (shape, topic, found) = (self.site.shape, &transfer.source.topic, transfer.extents.len() as i32);
        let is_placed_as_in_java = |name: &Arc<str>| {
            shape.contents[name].key.is_primitive() && self.estate.offsets.keys().any(|it| it.topic == *name)
        };
        let unlike = repartitions.iter().map(|&id| &shape.topic(id).name).find(|name| !is_placed_as_in_java(name));
        if found == 0 {
            Some(format!("`{topic}` does not exist. Java's stores are: {}", list(&self.estate.stores)))
        } else if transfer.is_in_place() && transfer.store.ttl.is_some() {
            Some("Java's entries would never expire. Give the store another name, and they are copied".to_owned())
        } else if repartitions.iter().any(|&id| shape.contents[&shape.topic(id).name].arrangement.is_some()) {
            Some("`repartition_by` places its keys, and Java's partitioner may have put them elsewhere".to_owned())
        } else if transfer.follows_keys && !transfer.is_in_place() {
            None
        } else if found != transfer.partitions {
            Some(format!("`{topic}` has {found} partitions, and the store's input has {}", transfer.partitions))
        } else {
            unlike.filter(|_| !transfer.follows_keys).map(|name| {
                format!(
                    "its entries might not meet their records. A processor's repartition topic, here `{name}`, must \
                     be one that Java read, and have keys that are text, numbers or bytes"
                )
            })
        }
    }

    fn account_for_javas(&mut self, plan: &Plan) {
        for store in &self.estate.stores {
            let topic = changelog(self.site.settings, store);
            let is_inherited = plan.transfers.iter().any(|transfer| transfer.source.topic == topic);
            if plan.fresh.iter().any(|ours| **ours == topic) {
                self.problems.push(format!(
                    "store `{store}` would misread Java's changelog `{topic}`. Give it Java's codecs, as with \
                     `key = Java, value = Java`; or give it another name, and `inherit` Java's store in `take_over`"
                ));
            } else if !is_inherited && !self.site.legacy.left_behind.contains(store) {
                let (fate, other_way) = match uninheritable(store) {
                    Some(kind) => (
                        format!("belongs to {kind}, and cannot be inherited"),
                        "process the input afresh with the `reset` command",
                    ),
                    None => {
                        ("would be ignored".to_owned(), "`inherit` it there, unless it is versioned or a suppression's")
                    }
                };
                self.problems.push(format!(
                    "Java's store `{store}` {fate}. Say `leave_behind(\"{store}\")` in `take_over`, or {other_way}"
                ));
            }
        }
    }

    fn account_for_ours(&mut self, id: StoreId, plan: &Plan) {
        let (shape, name) = (self.site.shape, &self.site.shape.store(id).name);
        // An aggregate's other stores follow from its results.
        let is_filled = |transfer: &Transfer| {
            let is_its_node = |node: &Node| node.name.as_ref() == transfer.aggregate.map(|it| &it.operator);
            transfer.id == id || transfer.aggregate.is_some() && self.users(id).any(is_its_node)
        };
        let holds_watermarks = shape.timing.topics.values().any(|&store| store == id);
        let is_reported = self.estate.stores.contains(&**name) && !self.problems.is_empty();
        if !(plan.transfers.iter().any(is_filled) || holds_watermarks || is_reported || self.starts_empty(id)) {
            self.problems.push(format!(
                "store `{name}` would lack all that came before Java's offsets. In `take_over`, `inherit` one of \
                 Java's stores, or say `start_empty(\"{name}\")`"
            ));
        }
    }

    fn starts_empty(&self, id: StoreId) -> bool {
        let mut names =
            self.users(id).filter_map(|node| node.name.as_deref()).chain([&*self.site.shape.store(id).name]);
        names.any(|name| self.site.legacy.starting_empty.contains(name))
    }

    fn users(&self, id: StoreId) -> impl Iterator<Item = &'a Node> + use<'a> {
        self.site.shape.nodes.iter().filter(move |node| node.stores.contains(&id))
    }
}

/// What a store is part of, if Java's name for it shows that it is in a format of Java's own.
fn uninheritable(store: &str) -> Option<&'static str> {
    const SIGNS: [(&[&str], &str); 4] = [
        (&["KTABLE-SUPPRESS-"], "a suppression"),
        (&["KSTREAM-JOIN", "KSTREAM-OUTER", "-join-store"], "a join of two streams"),
        (&["KTABLE-FK-JOIN-", "-subscription-store"], "a foreign-key join"),
        (&["-Buffer"], "a join's grace period"),
    ];
    SIGNS.iter().find(|(signs, _)| signs.iter().any(|sign| store.contains(sign))).map(|(_, kind)| *kind)
}

fn list(stores: &BTreeSet<String>) -> String {
    if stores.is_empty() {
        "none".to_owned()
    } else {
        Vec::from_iter(stores.iter().map(|it| format!("`{it}`"))).join(", ")
    }
}
