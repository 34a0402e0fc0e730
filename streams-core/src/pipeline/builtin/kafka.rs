//! `kafkaSource` and `kafkaEmitter`. On the application's own cluster they are plain topics, and so exactly-once.

use std::collections::BTreeSet;

use serde::Deserialize;
use tracing::warn;

use super::{VERSION, other_cluster, setting};
use crate::codec::Message;
use crate::component::Output;
use crate::config::{Config, OffsetReset, SettingsReader};
use crate::pipeline::message::{BODY_IN, BODY_OUT, KEY, Messages};
use crate::pipeline::plan::{NAME_RULE, Plan, is_name};
use crate::pipeline::{Registration, Site, Wiring};
use crate::topology::TopicRole;

const SOURCE: &str = "kafkaSource";
const EMITTER: &str = "kafkaEmitter";

const CONSUMER: &str = "kafka.consumer.";
const TOPIC: &str = "kafka.consumer.topic";
const GROUP: &str = "kafka.consumer.groupId";
const RESET: &str = "kafka.consumer.autoOffsetReset";
const SERVERS: &str = "bootstrap.servers";
const BROKERS: &str = "metadataBrokerList";
const CLIENT: &str = "clientId";

inventory::submit!(Registration {
    name: SOURCE,
    version: VERSION,
    description: "Reads a topic of the application's cluster.",
    settings: &[
        setting(TOPIC, "String", None, ""),
        setting(GROUP, "String", None, "The default `application.id`."),
        setting(RESET, "smallest or largest", Some("largest"), "Where a new group starts."),
        setting("kafka.consumer.*", "Option<String>", None, "Unneeded."),
        setting(SERVERS, "Option<String>", None, "The default of the application's setting."),
    ],
    wiring: Wiring::Source(source),
});

inventory::submit!(Registration {
    name: EMITTER,
    version: VERSION,
    description: "Writes each body that is not empty to a topic, without a key.",
    settings: &[
        setting("topic", "String", None, ""),
        setting(BROKERS, "String", None, "host:port, or several with commas between."),
        setting(CLIENT, "String", None, ""),
        setting("charset", "String", Some("UTF-8"), "Only checked: bodies are sent unchanged."),
        setting("messageAcking", "bool", Some("true"), "Only checked: all replicas are always awaited."),
        setting("zookeeperConnect", "Option<String>", None, "Unneeded."),
    ],
    wiring: Wiring::Emitter(emitter),
});

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Reset {
    #[serde(alias = "earliest")]
    Smallest,
    #[serde(alias = "latest")]
    Largest,
}

/// The full names of a setting, in each use of a component.
fn keys<'a>(plan: &'a Plan, component: &'a str, name: &'a str) -> impl Iterator<Item = String> + 'a {
    plan.steps
        .iter()
        .filter(move |step| step.component.name == component)
        .map(move |step| format!("{}.{name}", step.id))
}

fn first(plan: &Plan, reader: &mut SettingsReader, component: &str, name: &str) -> Option<String> {
    keys(plan, component, name).find_map(|key| reader.text(&key).filter(|text| !text.is_empty()))
}

/// An application is one consumer group.
pub fn group(plan: &Plan, reader: &mut SettingsReader) -> Option<String> {
    first(plan, reader, SOURCE, GROUP).filter(|group| is_name(group))
}

/// What the components' settings mean for the whole application. Their mistakes are reported as they are wired.
pub fn runtime_settings(plan: &Plan, reader: &mut SettingsReader) -> Config {
    let servers = first(plan, reader, SOURCE, SERVERS).or_else(|| first(plan, reader, EMITTER, BROKERS));
    let client = first(plan, reader, EMITTER, CLIENT);
    if BTreeSet::from_iter(keys(plan, SOURCE, GROUP).filter_map(|key| reader.text(&key))).len() > 1 {
        warn!("pipeline `{}` names several consumer groups, and reads all its topics in the first", plan.id);
    }
    let implied = [(SERVERS, servers), ("producer.client.id", client)];
    let implied = implied.into_iter().filter_map(|(key, text)| Some((key, text?)));
    implied.fold(Config::default(), |config, (key, text)| config.set(key, text))
}

fn source(site: &Site) -> Messages {
    if site.required(GROUP).is_some_and(|group| !is_name(&group)) {
        site.refuse(GROUP, format_args!("expected {NAME_RULE}"));
    }
    if site.optional(SERVERS).is_some_and(|servers| !is_own_cluster(site, &servers)) {
        site.refuse(SERVERS, "a pipeline reads only the cluster in the application's `bootstrap.servers`");
    }
    site.written.keys().filter(|name| name.starts_with(CONSUMER)).for_each(|name| drop(site.optional(name)));
    let name = site.required(TOPIC).unwrap_or_else(|| site.id.to_owned());
    let topic = site.graph.edit().add_topic(&name, TopicRole::Input { field: TOPIC }, KEY.encoding, BODY_IN.encoding);
    let reset = match site.setting(RESET, None).flatten() {
        Some(Reset::Smallest) => OffsetReset::Earliest,
        Some(Reset::Largest) | None => OffsetReset::Latest,
    };
    if site.graph.edit().shape.inputs.offset_resets.insert(name.into(), reset).is_some_and(|other| other != reset) {
        site.refuse(RESET, "another source starts at the other end of the same topic");
    }
    let messages = site.read(topic);
    messages.declare(site.id, |_| ());
    messages
}

fn emitter(messages: Messages, site: &Site) {
    let (name, brokers, client) = (site.required("topic"), site.required(BROKERS), site.required(CLIENT));
    if site.optional("charset").is_some_and(|charset| !is_charset(&charset)) {
        site.refuse("charset", "expected a character set, such as UTF-8");
    }
    site.setting::<Option<bool>>("messageAcking", None);
    site.optional("zookeeperConnect");

    let name = name.unwrap_or_else(|| site.id.to_owned());
    let bodies = messages.filter(|_, body| !body.is_empty());
    match brokers.zip(client).filter(|(brokers, _)| !is_own_cluster(site, brokers)) {
        Some((brokers, client)) => other_cluster::emit(bodies, site, brokers, client, name),
        None => {
            let (key, value) = (<()>::FORMAT, BODY_OUT);
            let topic =
                site.graph.edit().add_topic(&name, TopicRole::Output { field: "topic" }, key.encoding, value.encoding);
            let keyless = site.start_timer(site.count(bodies)).select_key(|_, _| ());
            keyless.declare(site.id, |_| ());
            keyless.to(Output { topic, key, value });
        }
    }
}

/// Whether the list shares an address with `bootstrap.servers`. Under `local`, there is only one cluster.
fn is_own_cluster(site: &Site, servers: &str) -> bool {
    let settings = &site.graph.edit().settings;
    let addresses = |list: &str| BTreeSet::from_iter(list.split(',').map(|address| address.trim().to_lowercase()));
    settings.is_virtual() || !addresses(servers).is_disjoint(&addresses(&settings.bootstrap_servers))
}

fn is_charset(name: &str) -> bool {
    // Java has these too.
    let others = ["UTF-32", "UTF-32BE", "UTF-32LE", "IBM437", "IBM850"];
    encoding_rs::Encoding::for_label(name.as_bytes()).is_some() || others.iter().any(|it| it.eq_ignore_ascii_case(name))
}
