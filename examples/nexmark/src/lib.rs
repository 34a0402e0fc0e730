//! Queries of the Nexmark benchmark. Each reads one stream of people, auctions and bids.

mod bids;
mod events;
mod leaders;
mod sellers;
mod sessions;

pub use nexmark::event::Event;

pub use crate::bids::{Offer, Price, q0_pass_through, q1_in_euros, q2_selection};
pub use crate::events::{Events, generate, time};
pub use crate::leaders::{HotItem, q5_hot_items, q7_highest_bids};
pub use crate::sellers::{LocalItem, NewSeller, q3_local_items, q8_new_sellers};
pub use crate::sessions::{Visit, q11_sessions};
