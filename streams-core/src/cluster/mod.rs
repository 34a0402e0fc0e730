//! Which process runs which task.
//!
//! Kafka's group coordinator supplies liveness and a generation. In each generation every member writes a
//! report to the control topic, one of them answers with a plan, and the broker refuses every commit made
//! under an older generation. So no two owners of a task can both commit.

mod assign;
mod channel;
mod coordinator;
mod crew;
mod directory;
pub(crate) mod layout;
mod ledger;
mod link;
mod member;
mod notes;
pub(crate) mod patience;
pub(crate) mod patterns;
mod planner;
mod provision;
mod records;
pub(crate) mod replay;
mod report;
mod soundness;
pub(crate) mod topics;

pub(crate) use self::coordinator::Coordinator;
pub(crate) use self::directory::{Directory, Seat};
pub(crate) use self::link::{Assignment, Layout, Notice, Order, Warmth};
pub(crate) use self::member::transactional_id;
pub(crate) use self::notes::Notes;
pub(crate) use self::provision::{fit, missing_topics, provision, recorded_changelogs};
