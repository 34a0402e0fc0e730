//! `kafkaEmitter` on a cluster that is not the application's: at least once, with a producer of its own.

use std::sync::{Arc, mpsc};
use std::thread;

use tokio::sync::oneshot;

use crate::broker::{Kafka, check_size, record_limit};
use crate::component::{Batch, Emitter, Identity};
use crate::config::Settings;
use crate::emitter;
use crate::error::Result;
use crate::pipeline::Site;
use crate::pipeline::message::Messages;
use crate::record::Record;
use crate::runtime::{Delivery, TopicWriter};
use crate::topology::ByteBatch;

type Job = (ByteBatch, oneshot::Sender<Result<()>>);

pub(super) fn emit(messages: Messages, site: &Site, brokers: String, client: String, topic: String) {
    site.graph.edit().check_name("topic", &topic);
    // Not the application's settings, whose login is for its own cluster alone.
    let mut settings = Settings { bootstrap_servers: brokers, ..Settings::new(site.id) };
    settings.clients.producer.insert("client.id".into(), client);
    // Later, it could only be tried for ever.
    let limit = record_limit(&settings);
    let checked = messages.stateless("check", move |record, next, out| {
        check_size(
            &Record { headers: record.headers.clone(), ..Record::new(None, Some(&*record.value), record.timestamp) },
            limit,
        )?;
        next.push(record, out)
    });
    site.emitter(checked, OtherCluster::supplier(Arc::new(settings), topic.into()));
}

#[emitter(input = ((), Vec<u8>), name = "kafkaEmitter")]
struct OtherCluster {
    #[param]
    settings: Arc<Settings>,
    #[param]
    topic: Arc<str>,
    /// To a thread, since the producer blocks.
    jobs: Option<mpsc::Sender<Job>>,
}

impl Emitter for OtherCluster {
    async fn init(&mut self, _: &Identity) -> Result<()> {
        let (settings, topic) = (self.settings.clone(), self.topic.clone());
        let ((sender, jobs), (connected, connection)) = (mpsc::channel::<Job>(), oneshot::channel());
        thread::Builder::new().name("kafka-emitter".into()).spawn(move || {
            let broker = Kafka::new(&settings);
            connected.send(broker.as_ref().err().cloned()).ok();
            let Ok(broker) = broker else { return };
            let mut writer = TopicWriter::new(Arc::new(broker), topic, 0);
            jobs.into_iter().for_each(|(batch, done)| drop(done.send(writer.deliver(&batch))));
        })?;
        self.jobs = Some(sender);
        Ok(connection.await?.map_or(Ok(()), Err)?)
    }

    async fn emit(&mut self, batch: &Batch<(), Vec<u8>>) -> Result<()> {
        let records = batch.iter().map(|record| record.clone().map(|(), body| (None, Some(body))));
        let (done, outcome) = oneshot::channel();
        self.jobs.as_ref().and_then(|jobs| jobs.send((records.collect(), done)).ok());
        outcome.await?
    }

    async fn close(&mut self) {
        self.jobs = None;
    }
}
