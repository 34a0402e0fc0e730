//! The table in PostgreSQL.

use std::collections::BTreeMap;

use serde::Deserialize;
use streams_core::prelude::*;
use tokio_postgres::{Client, NoTls};

use crate::track::{Payment, Status};

/// The lock makes tasks that start together take turns.
const CREATE: &str = "
    SELECT pg_advisory_xact_lock(hashtext('payments'));
    CREATE TABLE IF NOT EXISTS payments (
        id text PRIMARY KEY, account text NOT NULL, euro_cents bigint NOT NULL, status text NOT NULL
    )";

/// A record may be emitted again, so a payment that has ended must never become pending.
const UPSERT: &str = "
    INSERT INTO payments SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::text[])
    ON CONFLICT (id) DO UPDATE SET euro_cents = excluded.euro_cents, status = excluded.status
    WHERE payments.status = 'pending'";

/// A URL, or libpq's `host=... user=...`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Database(tokio_postgres::Config);

impl TryFrom<String> for Database {
    type Error = tokio_postgres::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

/// Keeps a row for each payment.
#[emitter(input = (String, Payment))]
pub struct Ledger {
    #[setting]
    database: Database,
    client: Option<Client>,
}

impl Emitter for Ledger {
    async fn init(&mut self, _: &Identity) -> Result<()> {
        let (client, connection) = self.database.0.connect(NoTls).await?;
        tokio::spawn(connection);
        client.batch_execute(CREATE).await?;
        self.client = Some(client);
        Ok(())
    }

    async fn emit(&mut self, batch: &Batch<String, Payment>) -> Result<()> {
        // One statement cannot change a row twice.
        let latest: BTreeMap<_, _> = batch.iter().map(|record| (&record.key, &record.value)).collect();
        let ids = Vec::from_iter(latest.keys());
        let accounts = Vec::from_iter(latest.values().map(|payment| &payment.account));
        let amounts = Vec::from_iter(latest.values().map(|payment| payment.euro_cents));
        let statuses = Vec::from_iter(latest.values().map(|payment| match payment.status {
            Status::Pending => "pending",
            Status::Settled => "settled",
            Status::TimedOut => "timed out",
        }));
        self.client.as_ref().ok_or("not connected")?.execute(UPSERT, &[&ids, &accounts, &amounts, &statuses]).await?;
        Ok(())
    }

    async fn close(&mut self) {
        self.client = None;
    }
}
